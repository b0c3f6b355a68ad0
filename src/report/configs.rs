//! A summary's row for each configuration.

use std::collections::BTreeMap;

use phidiff_backends::BackendKind;
use phidiff_ir::Target;
use phidiff_machine::EngineKind;
use serde::Serialize;

use crate::campaign::ConfigTable;
use crate::console::{grouped, one_line};
use crate::store::record::ConfigTally;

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

pub fn json(table: &ConfigTable) -> impl Iterator<Item = ConfigJson<'_>> {
    table.rows.iter().map(|row| ConfigJson {
        backend: table.origin.backend,
        target: table.origin.target,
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
pub fn text(table: &ConfigTable) -> String {
    let flags = |row: &ConfigTally| match &*row.flags {
        "" => "(no flags)".to_owned(),
        flags => one_line(flags),
    };
    let width = table.rows.iter().map(|row| flags(row).chars().count()).max().unwrap_or(0);
    let verb = if table.origin.target.runs() { "compared" } else { "verified" };
    let rows = table.rows.iter().map(|row| {
        let mut line = format!("  {:width$}  {} {verb}", flags(row), grouped(row.compared));
        line += &executors_text(row);
        for (cases, what) in [(row.not_compiled, "not compiled"), (row.unsupported, "unsupported")]
        {
            line.extend((cases > 0).then(|| format!(", {} {what}", grouped(cases))));
        }
        line.extend(row.reasons.commonest().map(|it| format!(": {}", one_line(it))));
        line
    });
    table.descriptions.iter().cloned().chain(rows).map(|line| line + "\n").collect()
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
