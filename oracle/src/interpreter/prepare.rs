//! Turns a module into a [`PreparedModule`], in time linear in its size but for some sorting.

use std::sync::Arc;

use phidiff_ir::{
    BlockId, Body, CastOp, Convention, FuncId, Function, IndexStep, Inst, Intrinsic, Lane, Module,
    Op, PrimaryMap, SecondaryMap, Target, Terminator, Type, Value, ValueData,
};

use super::library;
use super::memory::{Format, Life};
use super::program::*;
use crate::reference::{LaneValue, MemoryMap, Numbering, Unsupported};

/// What a frame takes beyond its values: the return address, saved registers and arguments.
const FRAME_OVERHEAD: u64 = 128;
/// The most casts between an `alloca` and its lifetime marker.
const MAX_MARKER_DISTANCE: usize = 8;

/// The program, and its registers with the constants in place.
pub fn prepare<'module>(
    module: &'module Module,
    target: Target,
    map: &MemoryMap,
) -> Result<(PreparedModule<'module>, Vec<LaneValue>), Unsupported> {
    let mut program = PreparedModule {
        module,
        target,
        has_promised_effects: super::execution::has_promised_effects(module),
        numbering: Arc::new(Numbering::new(module)),
        routines: PrimaryMap::with_capacity(module.functions.len()),
        steps: Vec::with_capacity(module.instruction_count()),
        edges: Vec::new(),
        copies: Vec::new(),
        cases: Vec::new(),
        terms: Vec::new(),
        args: Vec::new(),
    };
    let mut lanes = Vec::new();
    for (id, function) in module.functions.iter().filter(|_| target.runs()) {
        let mut routine = Routine {
            callee: library::classify(function, target)?,
            registers: PrimaryMap::new(),
            variables: 0..0,
            frame_size: FRAME_OVERHEAD,
            landings: Vec::new(),
        };
        if let Some(body) = &function.body {
            assign_registers(&mut routine, body, target, map, &mut lanes);
            routine.landings = landings(&program, id, body);
            let is_marked = marked_allocas(function, body)?;
            Lowering { program: &mut program, id, function, body, routine: &routine, is_marked }
                .lower()?;
        }
        program.routines.push(routine);
    }
    Ok((program, lanes))
}

fn assign_registers(
    routine: &mut Routine,
    body: &Body,
    target: Target,
    map: &MemoryMap,
    lanes: &mut Vec<LaneValue>,
) {
    let is_variable = |value: &Value| body.as_constant(*value).is_none();
    let variables = body.values.keys().filter(is_variable).map(|value| body.ty(value).lanes());
    routine.variables = lanes.len()..lanes.len() + variables.sum::<usize>();
    routine.registers.reserve(body.values.len());
    lanes.reserve(routine.variables.len() + body.values.len());
    lanes.resize(routine.variables.end, LaneValue::Poison);
    let mut next_variable = routine.variables.start;
    for (value, data) in &body.values {
        let format = Format::new(body.ty(value), target);
        let start = match data {
            ValueData::Variable { .. } => {
                routine.frame_size += format.size().max(format.lanes.into()).max(16) as u64;
                next_variable += usize::from(format.lanes);
                next_variable - usize::from(format.lanes)
            }
            ValueData::Constant(constant) => {
                lanes.extend(
                    constant.lanes.iter().map(|lane| map.resolve(*lane, format.width.into())),
                );
                lanes.len() - constant.lanes.len()
            }
        };
        routine.registers.push(Register { start: start as u32, format });
    }
}

fn landings(program: &PreparedModule, function: FuncId, body: &Body) -> Vec<Landing> {
    let mut next_step = program.steps.len();
    let landing = |(block, contents): (BlockId, &phidiff_ir::Block)| {
        let step = next_step as u32;
        next_step += contents.insts.len() + 1;
        let point = program.numbering.block(function, block) as u32;
        Landing { block, step, point, cost: contents.instruction_count() as u32 }
    };
    body.blocks.iter().map(landing).collect()
}

/// The allocas that are dead until a `lifetime.start`.
fn marked_allocas(
    function: &Function,
    body: &Body,
) -> Result<SecondaryMap<Value, bool>, Unsupported> {
    let mut is_marked = SecondaryMap::new();
    let mut definitions = None;
    for inst in body.insts() {
        let Op::Intrinsic { intrinsic: Intrinsic::LifetimeStart, args } = &inst.op else {
            continue;
        };
        let definitions: &SecondaryMap<Value, Option<&Op>> = definitions.get_or_insert_with(|| {
            body.insts().filter_map(|inst| Some((inst.result?, Some(&inst.op)))).collect()
        });
        let source = |value: &Value| match definitions[*value]? {
            Op::Cast { op: CastOp::Bitcast, value } | Op::GetElementPtr { base: value, .. } => {
                Some(*value)
            }
            _ => None,
        };
        let alloca = std::iter::successors(args.first().copied(), source)
            .take(MAX_MARKER_DISTANCE)
            .find(|value| matches!(definitions[*value], Some(Op::Alloca { .. })));
        is_marked[alloca.ok_or_else(|| Unsupported::LifetimeMarker(function.name.clone()))?] = true;
    }
    Ok(is_marked)
}

struct Lowering<'a, 'module> {
    program: &'a mut PreparedModule<'module>,
    id: FuncId,
    function: &'module Function,
    body: &'module Body,
    routine: &'a Routine,
    is_marked: SecondaryMap<Value, bool>,
}

impl<'module> Lowering<'_, 'module> {
    fn lower(mut self) -> Result<(), Unsupported> {
        let is_lane_id =
            |inst: &Inst| matches!(inst.op, Op::Intrinsic { intrinsic: Intrinsic::LaneId, .. });
        if self.function.signature.convention == Convention::Kernel
            || self.body.insts().any(is_lane_id)
        {
            return Err(Unsupported::Kernel(self.function.name.clone()));
        }
        let first_copy = self.program.copies.len();
        let copy_edges = self.phi_copies();
        for (id, block) in &self.body.blocks {
            for inst in &block.insts {
                let step = self.instruction(inst);
                self.program.steps.push(step);
            }
            let first_edge = self.program.edges.len() as u32;
            for (position, target) in block.terminator.targets().into_iter().enumerate() {
                let start = first_copy + copy_edges.partition_point(|edge| *edge < (id, target));
                let end = first_copy + copy_edges.partition_point(|edge| *edge <= (id, target));
                self.program.edges.push(Edge {
                    landing: self.routine.landings[target.as_u32() as usize],
                    point: self.program.numbering.edge(self.id, id, position) as u32,
                    copies: Span::new(start..end),
                });
            }
            let step = self.terminator(&block.terminator, first_edge);
            self.program.steps.push(step);
        }
        Ok(())
    }

    fn register(&self, value: Option<Value>) -> Register {
        value.map(|value| self.routine.registers[value]).unwrap_or_default()
    }

    /// Appends the copies of all phis, sorted by edge, and returns the edge of each.
    fn phi_copies(&mut self) -> Vec<(BlockId, BlockId)> {
        let mut copies = Vec::new();
        for (id, block) in &self.body.blocks {
            for phi in &block.phis {
                for (predecessor, value) in &phi.incoming {
                    let [to, from] =
                        [phi.result, *value].map(|value| self.routine.registers[value]);
                    let copy = |(to, from)| PhiCopy { to: to as u32, from: from as u32 };
                    let lanes = to.lanes().zip(from.lanes()).map(copy);
                    copies.extend(lanes.map(|copy| ((*predecessor, id), copy)));
                }
            }
        }
        copies.sort_unstable_by_key(|(edge, _)| *edge);
        self.program.copies.extend(copies.iter().map(|(_, copy)| *copy));
        copies.into_iter().map(|(edge, _)| edge).collect()
    }

    fn terminator(&mut self, terminator: &Terminator, first_edge: u32) -> Step<'module> {
        let action = match terminator {
            Terminator::Return(_) => Action::Return,
            Terminator::Unreachable => Action::Unreachable,
            Terminator::Jump(_) => Action::Jump { edge: first_edge },
            Terminator::Branch { .. } => Action::Branch { first_edge },
            Terminator::Switch { cases, .. } => {
                let all = &mut self.program.cases;
                let start = all.len();
                all.extend(cases.iter().map(|(value, _)| *value).zip(first_edge + 1..));
                all[start..].sort_unstable();
                Action::Switch { default_edge: first_edge, cases: Span::new(start..all.len()) }
            }
        };
        let operands = [terminator.operand(), None, None].map(|value| self.register(value));
        Step {
            action,
            flags: Default::default(),
            value: None,
            result: Register::default(),
            operands,
        }
    }

    fn instruction(&mut self, inst: &'module Inst) -> Step<'module> {
        let mut operands = [Register::default(); 3];
        let mut slots = operands.iter_mut();
        inst.op.for_each_operand(|value| {
            slots.next().into_iter().for_each(|slot| *slot = self.routine.registers[value]);
        });
        let (action, result) = (self.action(inst), self.register(inst.result));
        Step { action, flags: inst.flags, value: inst.result, result, operands }
    }

    fn action(&mut self, inst: &'module Inst) -> Action<'module> {
        let (layout, body) = (self.program.module.layout(self.program.target), self.body);
        let alignment = |stated: &Option<u32>, accessed: Option<Value>| {
            let natural = || accessed.map_or(1, |value| layout.value_align(body.ty(value)) as u32);
            stated.unwrap_or_else(natural)
        };
        match &inst.op {
            Op::Binary { op, .. } => Action::Binary(*op),
            Op::FNeg(_) => Action::FNeg,
            Op::Cast { op, .. } => Action::Cast(*op),
            Op::ICmp { predicate, .. } => Action::ICmp(*predicate),
            Op::FCmp { predicate, .. } => Action::FCmp(*predicate),
            Op::Select { .. } => Action::Select,
            Op::Freeze(_) => Action::Freeze,
            Op::ExtractElement { .. } => Action::ExtractElement,
            Op::InsertElement { .. } => Action::InsertElement,
            Op::ShuffleVector { mask, .. } => Action::ShuffleVector(mask),
            Op::ExtractValue { aggregate, field } => {
                Action::ExtractValue { first_lane: body.ty(*aggregate).first_lane(*field) }
            }
            Op::InsertValue { aggregate, field, .. } => {
                Action::InsertValue { first_lane: body.ty(*aggregate).first_lane(*field) }
            }
            Op::Alloca { ty, align, .. } => {
                let is_marked = inst.result.is_some_and(|alloca| self.is_marked[alloca]);
                let life = if is_marked { Life::Dormant } else { Life::Alive };
                let align = align.unwrap_or_else(|| layout.align(*ty) as u32);
                Action::Alloca { size: layout.size(*ty), align, life }
            }
            Op::GetElementPtr { ty, indices, .. } => {
                Action::GetElementPtr { terms: self.terms(*ty, indices) }
            }
            Op::Load { align, ordering, promises, .. } => Action::Load {
                align: alignment(align, inst.result),
                ordering: *ordering,
                promises: promises.as_deref(),
            },
            Op::Store { value, align, ordering, .. } => {
                Action::Store { align: alignment(align, Some(*value)), ordering: *ordering }
            }
            Op::AtomicRmw { op, .. } => Action::AtomicRmw(*op),
            Op::CmpXchg { .. } => Action::CmpXchg,
            Op::Fence(ordering) => Action::Fence(*ordering),
            Op::Call { args, signature, .. } => {
                let start = self.program.args.len();
                self.program.args.extend(args.iter().map(|arg| self.routine.registers[*arg]));
                Action::Call { signature, args: Span::new(start..self.program.args.len()) }
            }
            Op::Intrinsic { intrinsic: Intrinsic::Trap, .. } => Action::Trap,
            Op::Intrinsic { intrinsic, .. } => Action::Intrinsic(*intrinsic),
        }
    }

    fn terms(&mut self, source: Type, indices: &[Value]) -> Span {
        let layout = self.program.module.layout(self.program.target);
        let start = self.program.terms.len();
        let constants =
            indices.iter().map(|index| match self.body.as_constant(*index)?.uniform()? {
                Lane::Bits(bits) => Some(bits as i128),
                _ => None,
            });
        for (value, step) in indices.iter().zip(layout.index_steps(source, constants)) {
            self.program.terms.push(match step {
                IndexStep::Stride(stride) => {
                    Term::Element { index: self.routine.registers[*value], stride }
                }
                IndexStep::Field(offset) => Term::Field { offset },
            });
        }
        Span::new(start..self.program.terms.len())
    }
}
