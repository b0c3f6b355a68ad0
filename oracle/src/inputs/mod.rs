//! Made-up inputs, for a function that comes without `call` lines.
//!
//! A seeded search tries inputs on the interpreter. It keeps the conclusive ones that reach a new
//! block or edge, and some more that give something defined to compare.

mod numbers;
mod scratch;
#[cfg(test)]
mod tests;
mod uses;
mod wrappers;

use fastrand::Rng;
use numbers::{Mood, Numbers};
use phidiff_ir::{Call, Case, Constant, FuncId, Lane, Module, Symbol, Target, Type};
use scratch::{Builder, Scratch, can_hold_address};
use uses::{Use, Uses};
pub use wrappers::wrap_calls;

use crate::reference::{Inconclusive, MAX_STEPS, Reason, Unsupported};
use crate::{Coverage, Interpreter};

/// How many inputs with something to compare are kept whether or not they reach anything new.
const WANTED_INPUTS: usize = 32;
const MAX_INPUTS: usize = 96;
/// The search ends after this many trials in a row that were not worth keeping.
const MAX_FRUITLESS_TRIALS: usize = 600;
/// The steps that the whole search may take: a fixed part, and some for each instruction.
const BUDGET: (u64, u64) = (3_000_000, 50);
/// The steps that one trial may take, unless nothing else is conclusive.
const TRIAL_BUDGET: (u64, u64) = (20_000, 4);

/// A case that calls `function` on made-up inputs. It holds the part of `module` that the function
/// reaches, and then the scratch memory and callbacks that the inputs point to.
///
/// If no input is conclusive, the case has one that shows the most frequent reason.
pub fn make_up_inputs(
    module: &Module,
    function: FuncId,
    target: Target,
    noise: u64,
) -> Result<Case, Unsupported> {
    let call = Call { function, args: Vec::new(), expected: None };
    let plain = Case::extract(module, vec![call], noise, None);
    let function = plain.calls[0].function;
    let uses = Uses::new(&plain.module, target);
    let params = describe_params(&plain.module, function, &uses);
    let (numbers, mut random) = (Numbers::new(&plain.module), Rng::with_seed(noise));
    let mut module = plain.module.clone();
    let of_params: Vec<_> = params.iter().flat_map(|param| param.uses.iter().copied()).collect();
    let prefix = &plain.module.functions[function].name;
    let builder =
        Builder { module: &mut module, target, prefix, numbers: &numbers, random: &mut random };
    let scratch = builder.build(if target.runs() { &of_params } else { &[] }, &uses.of_loads);
    let mut interpreter = Interpreter::new(&module, target)?;
    interpreter.set_noise(noise);
    let covered = interpreter.empty_coverage();
    let (kept, failed) = (Vec::new(), Vec::new());
    let search = Search {
        interpreter,
        target,
        function,
        params,
        numbers,
        scratch,
        random,
        covered,
        kept,
        failed,
    };
    let calls = search.run(module.instruction_count() as u64);
    Ok(Case { module, calls, noise, rival: None })
}

struct Param<'module> {
    ty: Type,
    /// Empty if the parameter is taken for a number.
    uses: Vec<Use<'module>>,
}

fn describe_params<'m>(module: &Module, function: FuncId, uses: &Uses<'m>) -> Vec<Param<'m>> {
    let Some(body) = &module.functions[function].body else { return Vec::new() };
    let describe = |value: &phidiff_ir::Value| {
        let ty = body.ty(*value);
        let uses = match uses.of(function, *value) {
            [] if ty.is_ptr() => vec![Use::PLAIN],
            found if ty.is_ptr() || can_hold_address(ty) => found.to_vec(),
            _ => Vec::new(),
        };
        Param { ty, uses }
    };
    body.params.iter().map(describe).collect()
}

struct Search<'a> {
    interpreter: Interpreter<'a>,
    target: Target,
    function: FuncId,
    params: Vec<Param<'a>>,
    numbers: Numbers,
    scratch: Scratch,
    random: Rng,
    /// What the kept inputs reach.
    covered: Coverage,
    kept: Vec<Call>,
    /// For each reason that a trial was inconclusive: how often, and the first such trial.
    failed: Vec<(Reason, usize, Call)>,
}

impl Search<'_> {
    fn run(mut self, size: u64) -> Vec<Call> {
        let trial_budget = TRIAL_BUDGET.0 + TRIAL_BUDGET.1 * size;
        self.interpreter.set_step_limit(trial_budget);
        let max_fruitless = if self.params.is_empty() { 1 } else { MAX_FRUITLESS_TRIALS };
        let (mut spent, mut fruitless, mut observing) = (0, 0, 0);
        while fruitless < max_fruitless
            && spent < BUDGET.0 + BUDGET.1 * size
            && self.kept.len() < MAX_INPUTS
        {
            let call = self.next_trial();
            fruitless += 1;
            match self.interpreter.run(&call) {
                Ok(run) => {
                    spent += run.steps;
                    let is_wanted =
                        observing < WANTED_INPUTS && run.observation.observes_anything();
                    if self.covered.add(&run.coverage) || is_wanted && !self.kept.contains(&call) {
                        (fruitless, observing) = (0, observing + usize::from(is_wanted));
                        self.kept.push(call);
                    }
                }
                Err(Inconclusive { reason, .. }) => {
                    spent += if reason == Reason::StepLimit { trial_budget } else { size };
                    self.note_failure(reason, call);
                }
            }
            if observing == WANTED_INPUTS && self.covered.is_complete() {
                break;
            }
        }
        if self.kept.is_empty() { self.last_resort().into_iter().collect() } else { self.kept }
    }

    fn note_failure(&mut self, reason: Reason, call: Call) {
        match self.failed.iter_mut().find(|(other, ..)| *other == reason) {
            Some((_, count, _)) => *count += 1,
            None => self.failed.push((reason, 1, call)),
        }
    }

    /// A trial that only needed more steps, or else the most typical failure.
    fn last_resort(mut self) -> Option<Call> {
        self.interpreter.set_step_limit(MAX_STEPS);
        let best = self.failed.into_iter().max_by_key(|(reason, count, call)| {
            (*reason == Reason::StepLimit && self.interpreter.run(call).is_ok(), *count)
        });
        best.map(|(.., call)| call)
    }

    /// A new input, or a kept one with one argument changed.
    fn next_trial(&mut self) -> Call {
        let is_first = self.kept.is_empty() && self.failed.is_empty();
        let moods = [Mood::Tame, Mood::Mixed, Mood::Mixed, Mood::Wild, Mood::Wild, Mood::Wild];
        let mood = moods[if is_first { 0 } else { self.random.usize(..moods.len()) }];
        let count = self.params.len();
        let parent = self.random.choice(&self.kept).filter(|_| count > 1 && self.random.bool());
        let mut args = match parent.map(|parent| parent.args.clone()) {
            Some(mut args) => {
                let changed = self.random.usize(..count);
                args[changed] = self.argument(changed, Mood::Wild);
                args
            }
            None => (0..count).map(|index| self.argument(index, mood)).collect(),
        };
        if count > 1 && self.random.u8(..6) == 0 {
            let [from, to] = [(); 2].map(|()| self.random.usize(..count));
            if args[from].ty == args[to].ty {
                args[to] = args[from].clone();
            }
        }
        if count > 1 && self.random.u8(..3) == 0 {
            self.overlap(&mut args);
        }
        Call { function: self.function, args, expected: None }
    }

    /// Moves one address to just above or below another, so that what they point to overlaps.
    fn overlap(&mut self, args: &mut [Constant]) {
        let lanes = args.iter_mut().flat_map(|arg| &mut arg.lanes);
        let mut addresses: Vec<_> = lanes
            .filter(|lane| matches!(lane, Lane::Address { symbol: Symbol::Global(_), .. }))
            .collect();
        self.random.shuffle(&mut addresses);
        if let [Lane::Address { symbol, offset }, moved, ..] = &mut addresses[..] {
            let distance = [-3, -1, -1, 1, 1, 3][self.random.usize(..6)] << self.random.u8(..5);
            **moved = Lane::Address { symbol: *symbol, offset: offset.wrapping_add(distance) };
        }
    }

    fn argument(&mut self, index: usize, mood: Mood) -> Constant {
        let Self { params, numbers, scratch, random, interpreter, target, .. } = self;
        let Param { ty, uses } = &params[index];
        let lane = |index: usize| {
            let element = ty.lane_type(index);
            // Of `base + index`, both look like addresses, so sometimes try a number instead.
            let as_number = mood == Mood::Mixed && random.u8(..3) == 0;
            let usage = random.choice(uses).filter(|_| !as_number);
            let width = target.scalar_bits(element);
            let address =
                usage.and_then(|usage| scratch.satisfy(*usage, width, interpreter.map(), random));
            address.unwrap_or_else(|| Lane::Bits(numbers.pick(random, element, mood)))
        };
        Constant { ty: *ty, lanes: (0..ty.lanes()).map(lane).collect() }
    }
}
