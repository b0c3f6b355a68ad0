//! What a campaign's cases really executed, and why inputs were inconclusive.

mod executed;

use std::collections::BTreeMap;
use std::fmt;

use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

use self::executed::Executed;

/// Counts by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
struct Counts(BTreeMap<String, u64>);

impl Counts {
    fn add(&mut self, name: &str, count: u64) {
        match self.0.get_mut(name) {
            Some(total) => *total += count,
            None => _ = self.0.insert(name.to_owned(), count),
        }
    }

    /// Adds each name as often as it occurs, with one look-up for all its occurrences.
    fn add_all(&mut self, mut names: Vec<&'static str>) {
        names.sort_unstable_by_key(|name| (name.as_ptr(), name.len()));
        for alike in names.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
            self.add(alike[0], alike.len() as u64);
        }
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, count)| self.add(name, *count));
    }

    /// The most frequent first.
    fn rows(&self) -> Vec<(String, u64)> {
        let mut rows: Vec<_> = self.0.clone().into_iter().collect();
        rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        rows
    }
}

/// Counts over the code that conclusive inputs executed. On a target that is only compiled, all
/// the code counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// Cases, by what they executed.
    features: Counts,
    shapes: Counts,
    /// Static instructions.
    opcodes: Counts,
    types: Counts,
    /// Inputs.
    inputs: Counts,
}

impl Statistics {
    pub fn record(&mut self, reference: &Reference) {
        let executed = Executed::of(reference);
        executed.features.iter().for_each(|feature| self.features.add(feature.into(), 1));
        executed.shapes.iter().for_each(|shape| self.shapes.add(shape.into(), 1));
        self.opcodes.add_all(executed.opcodes);
        self.types.add_all(executed.types);
        let reasons = reference
            .runs
            .iter()
            .map(|run| run.as_ref().map_or_else(|why| why.reason.into(), |_| "conclusive"));
        self.inputs.add_all(reasons.collect());
    }

    pub fn merge(&mut self, other: &Self) {
        self.features.merge(&other.features);
        self.shapes.merge(&other.shapes);
        self.opcodes.merge(&other.opcodes);
        self.types.merge(&other.types);
        self.inputs.merge(&other.inputs);
    }

    /// Each table's title and rows, the most frequent row first.
    pub fn tables(&self) -> Vec<(&'static str, Vec<(String, u64)>)> {
        vec![
            ("Cases by feature executed", self.features.rows()),
            ("Cases by graph shape executed", self.shapes.rows()),
            ("Executed instructions by opcode", self.opcodes.rows()),
            ("Executed instructions by result type", self.types.rows()),
            ("Inputs by outcome", self.inputs.rows()),
        ]
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const LINE_WIDTH: usize = 100;
        for (title, rows) in self.tables() {
            writeln!(f, "{title}")?;
            let name_width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            let count_width = rows.first().map_or(0, |(_, count)| count.to_string().len());
            for line in rows.chunks((LINE_WIDTH / (name_width + count_width + 4)).max(1)) {
                let cell = |(name, count): &(String, u64)| {
                    format!("   {count:>count_width$} {name:name_width$}")
                };
                writeln!(f, "{}", line.iter().map(cell).collect::<String>().trim_end())?;
            }
        }
        Ok(())
    }
}
