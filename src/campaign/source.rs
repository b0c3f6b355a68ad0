//! Where a campaign's cases come from.

use phidiff_generator::{Runs, seeded_with_runs};
use phidiff_ir::{Case, FeatureSet};

use crate::tester::Matrix;

/// An endless, numbered series of cases for each seed.
///
/// A case must depend on nothing but the source, the seed and its number. Threads ask for cases in
/// any order, a shard asks for only some, and a resumed campaign asks for some again.
pub trait CaseSource: Sync {
    /// The features that its cases may use. They are part of a campaign's identity.
    fn features(&self) -> FeatureSet;

    /// A case, with the interpreter's runs that chose its inputs.
    fn case(&self, seed: u64, number: u64) -> (Case, Runs);
}

/// What the user asks of the cases.
pub struct SourceSpec {
    pub without: FeatureSet,
}

impl SourceSpec {
    /// The source of such cases that the matrix can test.
    pub fn open(&self, matrix: &Matrix) -> Box<dyn CaseSource> {
        let features = matrix.tester.judged_features(&matrix.configs) - self.without;
        Box::new(Generator(matrix.tester.generator_settings(features)))
    }
}

struct Generator(phidiff_generator::Settings);

impl CaseSource for Generator {
    fn features(&self) -> FeatureSet {
        self.0.features
    }

    fn case(&self, seed: u64, number: u64) -> (Case, Runs) {
        seeded_with_runs(&self.0, seed, number)
    }
}
