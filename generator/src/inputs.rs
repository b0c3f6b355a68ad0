//! The calls to try on a program, chosen with the interpreter to cover its blocks and edges.

use arbitrary::Unstructured;
use phidiff_ir::{Call, Case, Constant, Feature, GlobalId, Lane, Scalar, Symbol, Target};
use phidiff_oracle::{Inconclusive, Interpreter, Reference, Run, Setting, Unsupported};

use crate::choices::Choices;
use crate::facts::Facts;
use crate::functions::Callee;
use crate::numbers::IntClass;
use crate::objects::POINTEE;
use crate::odds::ODDS;
use crate::theme::Theme;

/// Enough for the longest list of arguments to be mostly unlike zero.
const BYTES_PER_CALL: usize = 512;

/// What the interpreter made of a case's calls while they were chosen.
#[derive(Debug)]
pub struct Runs {
    target: Target,
    made: Option<(Setting, Vec<Result<Run, Inconclusive>>)>,
}

impl Runs {
    /// The same as [`Reference::new`] on the case that these runs came with, but sooner.
    pub fn into_reference(self, case: &Case) -> Result<Reference<'_>, Unsupported> {
        match case.rival {
            Some(_) => Reference::new(case, self.target),
            None => self.into_reference_without_rival(case),
        }
    }

    /// For a case that is not run against its rival, whose runs would cost a tenth of all the time.
    pub fn into_reference_without_rival(self, case: &Case) -> Result<Reference<'_>, Unsupported> {
        match self.made {
            Some((setting, runs)) => Ok(Reference::from_runs(case, setting, runs)),
            None => Reference::new(case, self.target),
        }
    }
}

/// What arguments are made from.
pub struct Inputs<'a> {
    pub theme: &'a Theme,
    pub entry: &'a Callee,
    /// The program's constants.
    pub numbers: &'a [(Scalar, u128)],
    /// The global that pointer arguments point into.
    pub data: Option<GlobalId>,
}

impl Inputs<'_> {
    /// Gives `case` its calls.
    pub fn choose(&self, case: &mut Case) -> Runs {
        let target = self.theme.target;
        let mut random = fastrand::Rng::with_seed(case.noise);
        let mut next_call = || {
            let mut bytes = [0; BYTES_PER_CALL];
            random.fill(&mut bytes);
            self.call(&mut Choices(Unstructured::new(&bytes)))
        };
        let interpreter = target.runs().then(|| Interpreter::new(&case.module, target).ok());
        let Some(mut interpreter) = interpreter.flatten() else {
            case.calls.push(next_call());
            return Runs { target, made: None };
        };
        interpreter.set_noise(case.noise);
        interpreter.set_step_limit(ODDS.step_limit);

        let least = if self.theme.is_tiny() { ODDS.least_tiny_inputs } else { ODDS.least_inputs };
        let (mut covered, mut runs, mut fruitless) = (interpreter.empty_coverage(), Vec::new(), 0);
        for trial in 1..=ODDS.most_input_trials {
            let call = next_call();
            let run = interpreter.run(&call);
            let is_new = run.as_ref().is_ok_and(|run| covered.add(&run.coverage));
            fruitless = if is_new { 0 } else { fruitless + 1 };
            // A case with no conclusive call keeps its last, so that it can say why.
            let is_last_hope = runs.is_empty() && trial == ODDS.most_input_trials;
            if is_new || run.is_ok() && runs.len() < least || is_last_hope {
                case.calls.push(call);
                runs.push(run);
            }
            if runs.len() >= least && (covered.is_complete() || fruitless >= ODDS.fruitless_inputs)
            {
                break;
            }
        }
        Runs { target, made: Some((interpreter.setting(), runs)) }
    }

    fn call(&self, choices: &mut Choices) -> Call {
        // Small numbers throughout keep `nsw` and its kin from making poison.
        let kinds = match choices.chance(ODDS.small_input) {
            true => &[(IntClass::Small, 1)],
            false => ODDS.int_data,
        };
        let mut args = Vec::with_capacity(self.entry.params.len());
        for param in &self.entry.params {
            args.push(self.argument(choices, param, kinds, &args));
        }
        Call { function: self.entry.function, args, expected: None }
    }

    fn argument(
        &self,
        choices: &mut Choices,
        param: &Facts,
        kinds: &[(IntClass, u32)],
        earlier: &[Constant],
    ) -> Constant {
        let (ty, element) = (param.ty, param.ty.element());
        if let Some(data) = self.data.filter(|_| param.place.is_some()) {
            let offset =
                POINTEE.align * choices.up_to((ODDS.object_bytes - POINTEE.room) / POINTEE.align);
            return Constant::address(ty, Symbol::Global(data), offset.into());
        }
        let twin = earlier.iter().rfind(|other| other.ty == ty);
        let lanes = (0..ty.lanes()).map(|lane| {
            let borrowed = choices.chance(ODDS.borrowed_argument).then(|| {
                match twin.map(|twin| twin.lanes[lane]) {
                    Some(Lane::Bits(bits)) if choices.flip() => Some(bits),
                    _ => (self.numbers.get(choices.below(self.numbers.len().clamp(1, 1 << 16))))
                        .and_then(|(other, bits)| {
                            (other.is_int() && element.is_int() || *other == element)
                                .then_some(*bits)
                        }),
                }
            });
            Lane::Bits(match borrowed.flatten() {
                Some(bits) => choices.relative(element, bits),
                None => choices.number(element, kinds),
            })
        });
        let mut argument = Constant { ty, lanes: lanes.collect() };
        if param.may_be_poison && self.theme.has(Feature::Undef) && choices.flip() {
            choices.blur(&mut argument, Lane::Undef);
        }
        argument
    }
}
