//! Checks a register allocation, by walking back from each read along every path.
//!
//! A walk must reach a definition of its variable before anything else writes that register. It
//! follows the instructions' own jumps, those inside blocks too. A copy between two variables in
//! one register writes nothing, which is what lets them share it.

use cranelift_entity::EntityRef;
use iced_x86::InstructionInfoFactory;
use smallvec::SmallVec;

use super::{Violation, ViolationSet, really_written};
use crate::FaultSet;
use crate::allocate::{Allocation, Intervals, Liveness, UsageTable};
use crate::emit::Translator;
use crate::frame::Frame;
use crate::mir::{Class, Function, Inst, Need, Op, Operand, Register, RegisterSet, Var};

/// The instructions as a graph, by their indices.
struct Graph {
    /// Whether the instruction before can run on into this one.
    is_fallen_into: Vec<bool>,
    jumps_to: Vec<SmallVec<[usize; 2]>>,
}

struct Checker<'a> {
    function: &'a Function,
    intervals: &'a Intervals,
    graph: Graph,
    /// The registers that each instruction really writes.
    writes: Vec<RegisterSet>,
    /// The last variable to be found live before each instruction.
    visitors: Vec<Option<Var>>,
    found: ViolationSet,
}

pub fn check(
    function: &Function,
    usages: &UsageTable,
    liveness: &Liveness,
    intervals: &Intervals,
) -> ViolationSet {
    let (graph, visitors) = (Graph::new(function), vec![None; function.insts.len()]);
    let found = ViolationSet::new();
    let mut checker = Checker { function, intervals, graph, writes: Vec::new(), visitors, found };
    checker.find_writes(&Frame::new(function, usages, Allocation::default(), FaultSet::new()));

    let mut reads = checker.reads();
    // A value in a slot matters only if liveness might have removed its definition.
    let matters = |var: Var| match function.vars[var].register {
        Some(register) => register != Register::Esp,
        None => usages[var].crosses_blocks && liveness.is_candidate(var),
    };
    reads.retain(|(var, _)| matters(*var));
    reads.sort_unstable();
    reads.into_iter().for_each(|(var, index)| checker.walk(var, index));

    for var in function.vars.values().filter(|var| var.class == Class::Byte) {
        if var.register.is_some_and(|register| !Register::WITH_BYTE_FORM.contains(register)) {
            checker.found |= Violation::NoByteForm;
        }
    }
    checker.found
}

impl Graph {
    fn new(function: &Function) -> Self {
        let ends_path = |inst: &Inst| matches!(inst.op, Op::Jump | Op::JumpTable(_) | Op::Return);
        let mut is_fallen_into = vec![false];
        is_fallen_into.extend(function.insts.iter().map(|inst| !ends_path(inst)));
        function.blocks.values().for_each(|block| is_fallen_into[block.insts.start] = false);

        let mut labels = vec![0; function.label_count];
        for (index, inst) in function.insts.iter().enumerate() {
            if let (Op::Label, Operand::Label(label)) = (inst.op, inst.operands[0]) {
                labels[label.index()] = index;
            }
        }
        let mut jumps_to = vec![SmallVec::new(); function.insts.len()];
        for (index, inst) in function.insts.iter().enumerate() {
            if let (Op::Jump | Op::JumpIf(_), Operand::Label(label)) = (inst.op, inst.operands[0]) {
                jumps_to[labels[label.index()]].push(index);
            }
            for target in function.targets(inst) {
                jumps_to[function.blocks[*target].insts.start].push(index);
            }
        }
        Self { is_fallen_into, jumps_to }
    }
}

impl Checker<'_> {
    fn register(&self, var: Var) -> Option<Register> {
        self.function.vars[var].register
    }

    fn named_registers(&self, inst: &Inst) -> RegisterSet {
        let mut named = RegisterSet::new();
        inst.for_each_read(self.function, |var| named.extend(self.register(var)));
        named
    }

    fn find_writes(&mut self, frame: &Frame) {
        let translator = Translator { function: self.function, frame };
        let mut factory = InstructionInfoFactory::new();
        for inst in &self.function.insts {
            let phi = inst.written().filter(|_| inst.op == Op::Phi);
            let mut writes: RegisterSet =
                phi.and_then(|phi| self.register(phi)).into_iter().collect();
            translator.translate(inst, |concrete| {
                // The last of several machine instructions is the one that reads the operands.
                if !writes.is_disjoint(self.named_registers(inst)) {
                    self.found |= Violation::HiddenRegisterWrite;
                }
                writes |= really_written(&mut factory, &concrete.instruction());
            });
            self.writes.push(writes);
        }
    }

    /// Each variable with an instruction that reads it. A jump reads for the phis at its target.
    fn reads(&self) -> Vec<(Var, usize)> {
        let function = self.function;
        let mut reads = Vec::new();
        for (index, inst) in
            function.insts.iter().enumerate().filter(|(_, inst)| inst.op != Op::Keep)
        {
            inst.for_each_read(function, |var| reads.push((var, index)));
            reads.extend(inst.reads.iter().map(|register| (register.into(), index)));
        }
        for input in &function.phi_inputs {
            let Some(var) = input.value.var() else { continue };
            let (from, to) = (&function.blocks[input.from].insts, &function.blocks[input.to].insts);
            let jumps = &self.graph.jumps_to[to.start];
            let jumps = jumps[jumps.partition_point(|jump| *jump < from.start)..].iter();
            reads.extend(jumps.take_while(|jump| **jump < from.end).map(|jump| (var, *jump)));
        }
        reads
    }

    fn walk(&mut self, var: Var, read: usize) {
        let mut pending: SmallVec<[usize; 8]> = smallvec::smallvec![read];
        while let Some(index) = pending.pop() {
            if self.visitors[index].replace(var) == Some(var) {
                continue;
            }
            for &jump in &self.graph.jumps_to[index] {
                match self.check_jump(var, jump, index) {
                    Ok(()) => pending.push(jump),
                    Err(violation) => self.found |= violation,
                }
            }
            if self.graph.is_fallen_into[index] && !self.defines(index - 1, var) {
                match self.check_survives(var, index - 1) {
                    Ok(()) => pending.push(index - 1),
                    Err(violation) => self.found |= violation,
                }
            }
        }
    }

    fn defines(&self, index: usize, var: Var) -> bool {
        let inst = &self.function.insts[index];
        inst.written() == Some(var) || inst.writes.iter().any(|register| var == register.into())
    }

    fn check_jump(&self, var: Var, jump: usize, target: usize) -> Result<(), Violation> {
        let position = 2 * jump as u32;
        let segment = self.intervals.of(var).find(|segment| position < segment.end);
        match self.function.insts[jump].operands[0] {
            _ if segment.is_some_and(|segment| segment.start <= position) => Ok(()),
            Operand::Label(_) if target > jump => Err(Violation::DeadAcrossSkip),
            Operand::Label(_) => Err(Violation::DeadRoundInnerLoop),
            _ => Err(Violation::DeadBetweenBlocks),
        }
    }

    fn check_survives(&self, var: Var, index: usize) -> Result<(), Violation> {
        let overwritten =
            self.register(var).filter(|register| self.writes[index].contains(*register));
        let Some(register) = overwritten else { return Ok(()) };
        let inst = &self.function.insts[index];
        let writer = inst.written().filter(|writer| self.register(*writer) == Some(register));
        let is_fixed = |var| self.function.vars[var].need == Need::Fixed;
        Err(match writer {
            Some(writer) if is_fixed(writer) || is_fixed(var) => Violation::FixedOverlap,
            Some(_) => Violation::Overlap,
            None if inst.writes.contains(register) => Violation::FixedOverlap,
            None if matches!(inst.op, Op::X86(_))
                && self.named_registers(inst).contains(register) =>
            {
                Violation::HiddenOperandWrite
            }
            None => Violation::HiddenRegisterWrite,
        })
    }
}
