//! A summary's row for each configuration.

use std::collections::BTreeMap;

use phidiff_backends::BackendKind;
use phidiff_ir::Target;
use phidiff_machine::EngineKind;
use serde::Serialize;

use super::grouped;
use crate::campaign::{ConfigTally, Record};
use crate::finding::{Origin, one_line};

/// The configurations of one compiler and target, summed over its campaigns.
pub struct ConfigTable {
    origin: Origin,
    /// A line for each thing that those campaigns tested.
    subjects: Vec<String>,
    rows: Vec<ConfigTally>,
}

#[derive(Serialize)]
pub struct ConfigJson<'a> {
    backend: BackendKind,
    target: Target,
    flags: &'a str,
    exec: Option<EngineKind>,
    executors: &'a BTreeMap<EngineKind, u64>,
    cases: u64,
    compared: u64,
    unsupported: u64,
    reason: Option<&'a str>,
}

impl ConfigTable {
    pub fn all(records: &[Record]) -> Vec<Self> {
        let mut tables: Vec<Self> = Vec::new();
        for Record { identity, tally, .. } in records {
            let known = tables.iter().position(|table| table.origin == identity.origin);
            let index = known.unwrap_or_else(|| {
                let origin = identity.origin.clone();
                tables.push(Self { origin, subjects: Vec::new(), rows: Vec::new() });
                tables.len() - 1
            });
            let Self { origin, subjects, rows } = &mut tables[index];
            let (backend, exec) = (origin.backend, identity.spec.exec);
            let subject = format!("{} ({backend} back end, executor {exec})", identity.subject());
            if !subjects.contains(&subject) {
                subjects.push(subject);
            }
            tally.configs.iter().for_each(|config| config.merge_into(rows));
        }
        tables
    }

    pub fn subjects(&self) -> &[String] {
        &self.subjects
    }

    /// Why too little was tested for a pass: in a configuration that the user named, or in all.
    pub fn doubt(&self) -> Option<String> {
        let all_are_untested = self.rows.iter().all(ConfigTally::is_mostly_untested);
        let mut untested = self.rows.iter().filter(|row| row.is_mostly_untested());
        let row = untested.find(|row| row.is_named || all_are_untested)?;
        let reason = row.reasons.commonest().map(|it| format!(": {it}")).unwrap_or_default();
        let (compared, cases) = (grouped(row.compared), grouped(row.cases));
        Some(one_line(&format!(
            "only {compared} of {cases} cases were compared on {} with '{}'{reason}",
            self.origin.target, row.flags
        )))
    }

    pub fn json(&self) -> impl Iterator<Item = ConfigJson<'_>> {
        self.rows.iter().map(|row| ConfigJson {
            backend: self.origin.backend,
            target: self.origin.target,
            flags: &row.flags,
            exec: row.executor(),
            executors: &row.executors,
            cases: row.cases,
            compared: row.compared,
            unsupported: row.unsupported,
            reason: row.reasons.commonest(),
        })
    }

    /// The subjects, then the rows.
    pub fn text(&self) -> String {
        let flags = |row: &ConfigTally| match &*row.flags {
            "" => "(no flags)".to_owned(),
            flags => one_line(flags),
        };
        let width = self.rows.iter().map(|row| flags(row).chars().count()).max().unwrap_or(0);
        let verb = if self.origin.target.runs() { "compared" } else { "verified" };
        let rows = self.rows.iter().map(|row| {
            let mut line = format!("  {:width$}  {} {verb}", flags(row), grouped(row.compared));
            line += &executors_text(row);
            for (cases, what) in
                [(row.not_compiled, "not compiled"), (row.unsupported, "unsupported")]
            {
                line.extend((cases > 0).then(|| format!(", {} {what}", grouped(cases))));
            }
            line.extend(row.reasons.commonest().map(|it| format!(": {}", one_line(it))));
            line
        });
        self.subjects.iter().cloned().chain(rows).map(|line| line + "\n").collect()
    }
}

/// " (unicorn)", or " (unicorn 40, native 88)".
fn executors_text(row: &ConfigTally) -> String {
    let share = |(executor, cases): (&EngineKind, &u64)| match row.executors.len() {
        1 => executor.to_string(),
        _ => format!("{executor} {}", grouped(*cases)),
    };
    let shares: Vec<_> = row.executors.iter().map(share).collect();
    if shares.is_empty() { String::new() } else { format!(" ({})", shares.join(", ")) }
}
