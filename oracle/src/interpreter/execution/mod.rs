//! One run of one call: the loop, and control flow within a function.

mod access;
mod calls;
mod effects;
mod intrinsics;
mod lanes;
mod promises;
mod visibility;

use phidiff_ir::{Call, Flags, FuncId, Type, Value};

pub use self::access::RivalCell;
use self::calls::Frame;
use self::effects::Effects;
pub use self::effects::are_promised as has_promised_effects;
use self::visibility::Visibility;
use super::memory::{Byte, Format, Memory};
use super::program::{Action, Callee, Landing, PreparedModule, Register, Step};
use crate::reference::{
    Barrier, Coverage, DeclaredCall, Ending, Inconclusive, LaneValue, Observation, Reason, Run,
};

/// Sees, and may change, each value as it is defined.
pub type ValueObserver<'a> = &'a mut dyn FnMut(FuncId, Value, &mut [LaneValue]);

/// What lasts from run to run, so that a run allocates only its observation.
pub struct State {
    pub memory: Memory,
    visibility: Visibility,
    registers: Vec<LaneValue>,
    frames: Vec<Frame>,
    /// For each function, how many of its calls have not returned.
    activations: Vec<u32>,
    /// The variables of the calls that recursion has interrupted.
    set_aside: Vec<LaneValue>,
    /// Lanes on their way between registers.
    in_transit: Vec<LaneValue>,
    copied_bytes: Vec<Byte>,
}

impl State {
    pub fn new(memory: Memory, registers: Vec<LaneValue>, program: &PreparedModule) -> Self {
        let calls_declared =
            program.routines.values().any(|it| matches!(it.callee, Callee::Declared));
        let pointer = Format::new(Type::PTR, program.target);
        Self {
            visibility: Visibility::new(program.module, &memory, pointer, calls_declared),
            memory,
            registers,
            frames: Vec::new(),
            activations: vec![0; program.module.functions.len()],
            set_aside: Vec::new(),
            in_transit: Vec::new(),
            copied_bytes: Vec::new(),
        }
    }

    fn reset(&mut self) {
        self.memory.reset();
        self.set_aside.clear();
        for frame in self.frames.drain(..) {
            self.activations[frame.function.as_u32() as usize] = 0;
        }
    }
}

/// What the machine does beside the program.
#[derive(Clone, Copy, Debug)]
pub struct Conditions {
    pub noise: u64,
    pub step_limit: u64,
    pub rival: Option<RivalCell>,
    /// Whether every other weak `cmpxchg` that could succeed fails, starting with the first.
    pub fails_spuriously: bool,
}

/// A finished run, and what decides whether the call needs further runs.
pub struct Finished {
    pub run: Run,
    pub rival: Option<RivalCell>,
    /// How many weak `cmpxchg` found the value that they expected.
    pub weak_matches: u64,
}

pub struct Execution<'a, 'observer> {
    program: &'a PreparedModule<'a>,
    state: &'a mut State,
    conditions: Conditions,
    observer: Option<ValueObserver<'observer>>,
    function: FuncId,
    next_step: usize,
    steps: u64,
    coverage: Coverage,
    declared_calls: Vec<DeclaredCall>,
    barriers: Vec<Barrier>,
    /// The last `seq_cst` fence, unless a global was accessed since.
    latest_fence: Option<Barrier>,
    weak_matches: u64,
    /// Present if the program promises anything about them.
    effects: Option<Box<Effects>>,
}

impl<'a, 'observer> Execution<'a, 'observer> {
    pub fn run(
        program: &'a PreparedModule<'a>,
        state: &'a mut State,
        conditions: Conditions,
        observer: Option<ValueObserver<'observer>>,
        call: &Call,
    ) -> Result<Finished, Inconclusive> {
        state.reset();
        // A rival's write has no fixed place among the calls to declared functions.
        state.visibility.reset(conditions.rival.is_none_or(|rival| rival.writes_after.is_none()));
        let mut execution = Self {
            program,
            state,
            conditions,
            observer,
            function: call.function,
            next_step: 0,
            steps: 0,
            coverage: Coverage::empty(program.numbering.clone()),
            declared_calls: Vec::new(),
            barriers: Vec::new(),
            latest_fence: None,
            weak_matches: 0,
            effects: program.has_promised_effects.then(|| {
                let cell = |rival: RivalCell| rival.start..rival.start + rival.format.size();
                Box::new(Effects::new(conditions.rival.map_or(0..0, cell)))
            }),
        };
        execution.start(call)?;
        let ending = match program.has_promised_effects {
            true => execution.run_to_end::<true>(),
            false => execution.run_to_end::<false>(),
        };
        match ending {
            Ok(ending) => Ok(execution.finish(ending)),
            Err(reason) => {
                let site = program.site(execution.function, execution.next_step - 1);
                Err(Inconclusive { reason, site: Some(site) })
            }
        }
    }

    fn run_to_end<const CHECKS_EFFECTS: bool>(&mut self) -> Result<Ending, Reason> {
        let program = self.program;
        loop {
            let step = &program.steps[self.next_step];
            self.next_step += 1;
            if CHECKS_EFFECTS {
                self.check_step(step)?;
            }
            match step.action {
                Action::Jump { edge } => self.follow(edge)?,
                Action::Branch { first_edge } => {
                    self.follow(first_edge + u32::from(self.condition(step)? == 0))?;
                }
                Action::Switch { default_edge, cases } => {
                    let (value, cases) = (self.condition(step)?, cases.of(&program.cases));
                    let found = cases.binary_search_by_key(&value, |(value, _)| *value);
                    self.follow(found.map_or(default_edge, |index| cases[index].1))?;
                }
                Action::Call { signature, args } => {
                    self.call(step, signature, args.of(&program.args))?;
                }
                Action::Return => {
                    if let Some(ending) = self.leave(step.operands[0])? {
                        return Ok(ending);
                    }
                }
                Action::Trap => return Ok(Ending::Trapped),
                _ => {
                    self.compute(step)?;
                    self.complete(step);
                }
            }
        }
    }

    /// Runs an instruction that goes on to the next.
    #[inline(always)]
    fn compute(&mut self, step: &Step) -> Result<(), Reason> {
        match step.action {
            Action::Binary(op) => self.binary(step, op)?,
            Action::FNeg => self.negate(step),
            Action::Cast(op) => self.cast(step, op),
            Action::ICmp(predicate) => self.compare_integers(step, predicate),
            Action::FCmp(predicate) => self.compare_floats(step, predicate),
            Action::Select => self.select(step),
            Action::Freeze => self.freeze(step),
            Action::ExtractElement => self.extract_element(step),
            Action::InsertElement => self.insert_element(step),
            Action::ShuffleVector(mask) => self.shuffle(step, mask),
            Action::ExtractValue { first_lane } => self.extract_value(step, first_lane),
            Action::InsertValue { first_lane } => self.insert_value(step, first_lane),
            Action::Alloca { size, align, life } => self.alloca(step, size, align, life)?,
            Action::GetElementPtr { terms } => {
                self.element_address(step, terms.of(&self.program.terms))
            }
            Action::Load { align, ordering, promises } => {
                self.load(step, align, ordering, promises)?
            }
            Action::Store { align, ordering } => self.store(step, align, ordering)?,
            Action::AtomicRmw(op) => self.read_modify_write(step, op)?,
            Action::CmpXchg => self.compare_exchange(step)?,
            Action::Fence(ordering) => self.fence(ordering),
            Action::Intrinsic(intrinsic) => self.intrinsic(step, intrinsic)?,
            Action::Unreachable => return Err(Reason::Unreachable),
            Action::Jump { .. }
            | Action::Branch { .. }
            | Action::Switch { .. }
            | Action::Call { .. }
            | Action::Return
            | Action::Trap => unreachable!("the loop handles control flow"),
        }
        Ok(())
    }

    /// What follows any instruction once its result is in place.
    #[inline]
    fn complete(&mut self, step: &Step) {
        if step.flags.intersects(Flags::FAST_MATH) {
            self.apply_fast_math(step);
        }
        if let (Some(observer), Some(value)) = (&mut self.observer, step.value) {
            observer(self.function, value, &mut self.state.registers[step.result.lanes()]);
        }
    }

    fn show_to_observer(&mut self, values: impl Iterator<Item = Value>) {
        let Some(observer) = &mut self.observer else { return };
        for value in values {
            let register = self.program.routines[self.function].registers[value];
            observer(self.function, value, &mut self.state.registers[register.lanes()]);
        }
    }

    #[inline]
    fn condition(&self, step: &Step) -> Result<u128, Reason> {
        self.scalar(step.operands[0]).bits().ok_or(Reason::UnknownBranch)
    }

    #[inline]
    fn follow(&mut self, edge: u32) -> Result<(), Reason> {
        let program = self.program;
        let edge = &program.edges[edge as usize];
        self.spend(edge.landing.cost.into())?;
        let State { registers, in_transit, .. } = &mut *self.state;
        let copies = edge.copies.of(&program.copies);
        in_transit.clear();
        in_transit.extend(copies.iter().map(|copy| registers[copy.from as usize]));
        copies.iter().zip(in_transit).for_each(|(copy, lane)| registers[copy.to as usize] = *lane);
        self.coverage.points.insert(edge.point as usize);
        self.land(edge.landing);
        if self.observer.is_some() {
            let body = program.module.functions[self.function].body.iter();
            let phis = body.flat_map(|body| &body.blocks[edge.landing.block].phis);
            self.show_to_observer(phis.map(|phi| phi.result));
        }
        Ok(())
    }

    #[inline]
    fn land(&mut self, landing: Landing) {
        self.coverage.points.insert(landing.point as usize);
        self.next_step = landing.step as usize;
    }

    #[inline]
    fn spend(&mut self, steps: u64) -> Result<(), Reason> {
        self.steps = self.steps.saturating_add(steps);
        if self.steps > self.conditions.step_limit { Err(Reason::StepLimit) } else { Ok(()) }
    }

    #[inline]
    fn scalar(&self, register: Register) -> LaneValue {
        self.state.registers[register.start as usize]
    }

    #[inline]
    fn set_scalar(&mut self, register: Register, lane: LaneValue) {
        self.state.registers[register.start as usize] = lane;
    }

    fn finish(mut self, ending: Ending) -> Finished {
        self.let_rival_write();
        let Memory { globals, codec, stack, .. } = &self.state.memory;
        let memory = (ending != Ending::Trapped).then(|| globals.image(codec));
        let run = Run {
            observation: Observation { ending, memory, declared_calls: self.declared_calls },
            steps: self.steps,
            stack_bytes: stack.most_used,
            coverage: self.coverage,
            barriers: self.barriers,
            rival_runs: Vec::new(),
        };
        Finished { run, rival: self.conditions.rival, weak_matches: self.weak_matches }
    }
}
