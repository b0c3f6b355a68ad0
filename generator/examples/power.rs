//! Measures how much of what the generator writes is run and seen.
//!
//! `cargo run --release -p phidiff-generator --example power -- [CASES] [TARGET]`
//!
//! With no target it uses the built-in compiler's language, and else every feature.

use std::error::Error;
use std::time::{Duration, Instant};

use phidiff_generator::{Settings, Statistics, seeded_with_runs};
use phidiff_ir::{Feature, FeatureSet, FuncId, Target, Value};
use phidiff_oracle::{
    DeclaredCall, Interpreter, LaneValue, MemoryImage, Observation, Reference, RunValue,
};

/// Far above the steps of any generated run, so that a loop which a change makes endless ends soon.
const STEP_LIMIT: u64 = 50_000;

#[derive(Default)]
struct Totals {
    time: Duration,
    compared: usize,
    calls: usize,
    steps: u64,
    generated: usize,
    executed: usize,
    values: usize,
    observable: usize,
    used_once: usize,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let cases: u64 = args.next().map_or(Ok(2000), |count| count.parse())?;
    let settings = match args.next() {
        Some(target) => {
            Settings { target: target.parse()?, features: FeatureSet::all(), llvm: None }
        }
        None => Settings { target: Target::X86_32, features: Feature::PNACL, llvm: None },
    };
    let (mut totals, mut statistics) = (Totals::default(), Statistics::default());
    for number in 0..cases {
        let start = Instant::now();
        let (case, runs) = seeded_with_runs(&settings, 1, number);
        totals.time += start.elapsed();
        let reference = runs.into_reference(&case)?;
        statistics.record(&reference);
        totals.add(&reference)?;
    }
    println!("{statistics}");
    totals.print(cases as usize, &statistics);
    Ok(())
}

impl Totals {
    fn add(&mut self, reference: &Reference) -> Result<(), Box<dyn Error>> {
        let module = &reference.case.module;
        self.compared += usize::from(reference.conclusive().next().is_some());
        self.calls += reference.conclusive().count();
        self.steps += reference.conclusive().map(|(_, _, run)| run.steps).sum::<u64>();
        self.generated += module.instruction_count();
        self.executed += reference.coverage.instruction_count();

        let mut interpreter = Interpreter::new(module, reference.target)?;
        interpreter.set_noise(reference.case.noise);
        interpreter.set_step_limit(STEP_LIMIT);
        for (function, body) in module.bodies() {
            let mut uses = vec![0; body.values.len()];
            let mut count_use = |value: Value| uses[value.as_u32() as usize] += 1;
            body.blocks.values().for_each(|block| block.for_each_operand(&mut count_use));
            let executed =
                body.blocks.iter().filter(|(id, _)| reference.coverage.has_block(function, *id));
            for (_, block) in executed {
                let results = block.insts.iter().filter_map(|inst| inst.result);
                for value in block.phis.iter().map(|phi| phi.result).chain(results) {
                    self.values += 1;
                    self.used_once += usize::from(uses[value.as_u32() as usize] == 1);
                    self.observable +=
                        usize::from(is_observable(&mut interpreter, reference, function, value));
                }
            }
        }
        Ok(())
    }

    fn print(&self, cases: usize, statistics: &Statistics) {
        let share = |name, part: usize, whole: usize| {
            println!("{:6.1}%  {name}", 100.0 * part as f64 / whole as f64)
        };
        let mut rows = statistics.tables().into_iter().flat_map(|(_, rows)| rows);
        let irreducible = rows.find(|(name, _)| name == "irreducible-back-edge");
        share("of cases have a conclusive input", self.compared, cases);
        share("of instructions are executed", self.executed, self.generated);
        share("of executed values are observable", self.observable, self.values);
        share("of executed values have exactly one use", self.used_once, self.values);
        share(
            "of cases take an irreducible back edge",
            irreducible.map_or(0, |(_, count)| count as usize),
            cases,
        );
        let mean = |name, total: f64| println!("{:7.1}  {name}", total / cases as f64);
        mean("instructions in a case", self.generated as f64);
        mean("inputs in a case", self.calls as f64);
        mean("steps in a case", self.steps as f64);
        mean(
            "microseconds to generate a case and choose its inputs",
            self.time.as_secs_f64() * 1e6,
        );
    }
}

/// Whether some input shows a difference when `value` is changed wherever it is defined.
///
/// Each lane has a random half of its bits flipped, and an address moves by 16 bytes. A change
/// that only makes the run undefined, or a known result unknown, does not count.
fn is_observable(
    interpreter: &mut Interpreter,
    reference: &Reference,
    function: FuncId,
    value: Value,
) -> bool {
    let Some(body) = &reference.case.module.functions[function].body else { return false };
    let ty = body.ty(value);
    let mut random = fastrand::Rng::with_seed(value.as_u32().into());
    let mut change = |index: usize, lane: &mut LaneValue| {
        let width = reference.target.scalar_bits(ty.lane_type(index));
        let flipped = random.u128(1..=u128::MAX >> (128 - width));
        match lane {
            LaneValue::Known(bits) => *bits ^= flipped,
            LaneValue::Address { bits, .. } => *bits ^= 16,
            LaneValue::SomeNan => *lane = LaneValue::Known(0),
            LaneValue::Arbitrary | LaneValue::Poison => {}
        }
    };
    reference.conclusive().any(|(_, call, run)| {
        let changed = interpreter.run_watched(call, |at, defined, lanes| {
            if (at, defined) == (function, value) {
                lanes.iter_mut().enumerate().for_each(|(index, lane)| change(index, lane));
            }
        });
        changed.is_ok_and(|changed| differs(&run.observation, &changed.observation))
    })
}

/// Whether two observations disagree on something that both know.
fn differs(before: &Observation, after: &Observation) -> bool {
    let values_differ = |(before, after): (&RunValue, &RunValue)| {
        let mut lanes = before.lanes.iter().zip(&after.lanes);
        lanes.any(|(before, after)| before.is_compared() && after.is_compared() && before != after)
    };
    let calls_differ = |(before, after): (&DeclaredCall, &DeclaredCall)| {
        before.function != after.function || before.args.iter().zip(&after.args).any(values_differ)
    };
    let memories_differ = |(before, after): (&MemoryImage, &MemoryImage)| {
        before.changed_addresses().chain(after.changed_addresses()).any(|address| {
            let (old, new) = (before.byte(address), after.byte(address));
            (old.bits ^ new.bits) & old.known & new.known != 0
        })
    };
    before.result().zip(after.result()).is_some_and(values_differ)
        || before.declared_calls.len() != after.declared_calls.len()
        || before.declared_calls.iter().zip(&after.declared_calls).any(calls_differ)
        || before.memory.as_ref().zip(after.memory.as_ref()).is_some_and(memories_differ)
}
