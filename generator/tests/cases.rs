//! What every generated case must be.

use arbitrary::Unstructured;
use phidiff_generator::{Settings, Statistics, generate, seeded, seeded_with_runs};
use phidiff_ir::{Case, Feature, FeatureSet, Target, parse_for, verify};
use phidiff_oracle::Reference;
use strum::VariantArray;

fn everything(target: Target) -> Settings {
    Settings { target, features: FeatureSet::all(), llvm: None }
}

const BUILT_IN: Settings =
    Settings { target: Target::X86_32, features: Feature::PNACL, llvm: None };

fn all_settings() -> impl Iterator<Item = Settings> {
    Target::VARIANTS.iter().copied().map(everything).chain([BUILT_IN])
}

fn assert_valid(case: &Case, settings: &Settings) {
    if let Err(error) = verify(&case.module) {
        panic!("{error}\n{case}");
    }
    let extra = case.features() - settings.features;
    assert!(extra.is_empty(), "uses {extra:?}\n{case}");
    assert!(!case.calls.is_empty());
}

#[test]
fn cases_are_valid_on_every_target() {
    for settings in all_settings() {
        (0..500).for_each(|number| assert_valid(&seeded(&settings, 1, number), &settings));
    }
}

#[test]
fn any_bytes_make_a_valid_case() {
    let mut random = fastrand::Rng::with_seed(2);
    let constant = (0..=255).step_by(15).map(|byte| vec![byte; 20_000]);
    let short = (0..200).map(|length| (0..length * 5).map(|_| random.u8(..)).collect());
    for bytes in constant.chain(short) {
        for settings in all_settings() {
            assert_valid(&generate(&mut Unstructured::new(&bytes), &settings), &settings);
        }
    }
}

#[test]
fn a_removed_feature_is_absent() {
    for (seed, feature) in (0..).zip(FeatureSet::all()) {
        let settings =
            Settings { target: Target::X86_64, features: FeatureSet::all() - feature, llvm: None };
        (0..30).for_each(|number| assert_valid(&seeded(&settings, seed, number), &settings));
    }
}

#[test]
fn any_set_of_features_is_respected() {
    let mut random = fastrand::Rng::with_seed(3);
    for number in 0..1000 {
        let features =
            FeatureSet::all().iter().filter(|_| random.u64(..10) < number % 10).collect();
        let target = Target::VARIANTS[random.usize(..Target::VARIANTS.len())];
        let settings = Settings { target, features, llvm: None };
        assert_valid(&seeded(&settings, 3, number), &settings);
    }
}

#[test]
fn every_feature_is_used() {
    let used = |settings: Settings, cases| {
        (0..cases)
            .map(|number| seeded(&settings, 4, number).features())
            .fold(FeatureSet::empty(), |all, one| all | one)
    };
    assert_eq!(Feature::PNACL - used(BUILT_IN, 500), FeatureSet::empty());
    let all = used(everything(Target::X86_64), 1500) | used(everything(Target::Amdgcn), 1);
    assert_eq!(!all, FeatureSet::empty());
}

#[test]
fn every_input_is_conclusive() {
    for settings in all_settings().filter(|settings| settings.target.runs()) {
        for number in 0..400 {
            let case = seeded(&settings, 5, number);
            let reference = Reference::new(&case, settings.target).unwrap();
            if let Some(Err(why)) = reference.runs.iter().find(|run| run.is_err()) {
                panic!("{why:?}\n{case}");
            }
        }
    }
}

#[test]
fn kept_runs_are_those_of_a_fresh_interpreter() {
    for number in 0..100 {
        let (case, runs) = seeded_with_runs(&BUILT_IN, 6, number);
        assert_eq!(case, seeded(&BUILT_IN, 6, number));
        let (kept, fresh) =
            (runs.into_reference(&case).unwrap(), Reference::new(&case, Target::X86_32).unwrap());
        let outcomes = |reference: &Reference| -> Vec<_> {
            reference
                .conclusive()
                .map(|(_, _, run)| (run.observation.clone(), run.rival_runs.len()))
                .collect()
        };
        assert_eq!(outcomes(&kept), outcomes(&fresh));
    }
}

#[test]
fn cases_survive_printing_and_parsing() {
    for settings in all_settings() {
        for number in 0..100 {
            let text = seeded(&settings, 7, number).to_string();
            let parsed = parse_for(&text, Some(settings.target))
                .unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert!(parsed.skipped.is_empty(), "{:?}\n{text}", parsed.skipped);
            let again = parsed.case.to_string();
            assert_eq!(again.lines().zip(text.lines()).find(|(again, line)| again != line), None);
            assert_eq!(again.len(), text.len());
        }
    }
}

#[test]
fn most_code_runs_and_irreducible_loops_go_round() {
    const CASES: u64 = 400;
    let (mut statistics, mut generated, mut executed) = (Statistics::default(), 0, 0);
    for number in 0..CASES {
        let (case, runs) = seeded_with_runs(&BUILT_IN, 8, number);
        let reference = runs.into_reference(&case).unwrap();
        generated += case.module.instruction_count();
        executed += reference.coverage.instruction_count();
        let mut own = Statistics::default();
        own.record(&reference);
        statistics.merge(&own);
    }
    assert!(executed * 10 >= generated * 8, "{executed} of {generated}");
    assert_eq!(count(&statistics, "shape", "any"), CASES);
    assert!(count(&statistics, "shape", "irreducible-back-edge") * 4 >= CASES, "{statistics}");
    let after_traps = count(&statistics, "opcode", "trap");
    let opcodes =
        statistics.tables().into_iter().find(|(title, _)| title.contains("opcode")).unwrap().1;
    assert_eq!(opcodes.iter().map(|(_, count)| count).sum::<u64>() - after_traps, executed as u64);
}

#[test]
fn statistics_count_only_what_ran() {
    let text = "; call: @f(i32 1)\n; call: @f(i32 0)
        define i32 @f(i32 %x) {
          %q = udiv i32 7, %x
          %c = icmp eq i32 %x, 5
          br i1 %c, label %never, label %done
        never:
          %m = mul i32 %x, %x
          ret i32 %m
        done:
          ret i32 %q
        }";
    let case = parse_for(text, None).unwrap().case;
    let mut statistics = Statistics::default();
    statistics.record(&Reference::new(&case, Target::X86_32).unwrap());
    assert_eq!(count(&statistics, "feature", "divide"), 1);
    assert_eq!(count(&statistics, "feature", "multiply"), 0);
    assert_eq!(count(&statistics, "opcode", "ret"), 1);
    assert_eq!(count(&statistics, "outcome", "conclusive"), 1);
    assert_eq!(count(&statistics, "outcome", "divisor is zero or unknown"), 1);
}

/// A row of the table whose title has the word `table`.
fn count(statistics: &Statistics, table: &str, row: &str) -> u64 {
    let (_, rows) =
        statistics.tables().into_iter().find(|(title, _)| title.contains(table)).unwrap();
    rows.iter().find(|(name, _)| name == row).map_or(0, |(_, count)| *count)
}
