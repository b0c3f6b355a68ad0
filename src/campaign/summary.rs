//! The totals of one or more campaigns, and whether they are enough for a pass.

use std::path::{Path, PathBuf};

use crate::console::{grouped, one_line};
use crate::store::Finding;
use crate::store::record::{CampaignRecord, ConfigTally, Tally, distinct_findings};
use crate::tester::{Origin, StageSeconds};

pub struct Summary {
    pub tally: Tally,
    /// With their files named from the current folder.
    pub findings: Vec<Finding>,
    /// A line for each thing that was tested.
    pub descriptions: Vec<String>,
    pub seconds: f64,
    pub configs: Vec<ConfigTable>,
    pub stages: StageSeconds,
    pub compile_only: bool,
    pub root: PathBuf,
}

impl Summary {
    /// `root` is the folder that holds the records.
    pub fn new(records: &[CampaignRecord], root: &Path) -> Self {
        let configs = ConfigTable::all(records);
        let mut summary = Self {
            tally: Tally::default(),
            findings: distinct_findings(records).iter().map(|found| found.under(root)).collect(),
            descriptions: configs.iter().flat_map(|table| &table.descriptions).cloned().collect(),
            configs,
            seconds: records.iter().map(CampaignRecord::seconds).sum(),
            stages: StageSeconds::new(),
            compile_only: records.iter().all(|record| !record.identity.origin.target.runs()),
            root: root.to_owned(),
        };
        for record in records {
            summary.tally.merge(&record.tally);
            for (stage, seconds) in &record.stages {
                *summary.stages.entry(*stage).or_default() += seconds;
            }
        }
        summary
    }

    /// Why a lack of findings is no pass, if it is none.
    pub fn why_no_pass(&self) -> Option<String> {
        let tally = &self.tally;
        if let Some(error) = tally.errors.commonest() {
            return Some(format!("not every case could be tested: {}", one_line(error)));
        }
        let reason = tally.unsupported.commonest().or(tally.executor_faults.commonest());
        let reason = reason.map(|reason| format!(": {}", one_line(reason))).unwrap_or_default();
        let nothing = (tally.compared == 0).then(|| format!("nothing was compared{reason}"));
        nothing.or_else(|| self.configs.iter().find_map(ConfigTable::why_no_pass))
    }
}

/// The configurations of one compiler and target, summed over its campaigns.
pub struct ConfigTable {
    pub origin: Origin,
    /// A line for each thing that those campaigns tested.
    pub descriptions: Vec<String>,
    pub rows: Vec<ConfigTally>,
}

impl ConfigTable {
    pub fn all(records: &[CampaignRecord]) -> Vec<Self> {
        let mut tables: Vec<Self> = Vec::new();
        for CampaignRecord { identity, tally, .. } in records {
            let known = tables.iter().position(|table| table.origin == identity.origin);
            let index = known.unwrap_or_else(|| {
                let origin = identity.origin.clone();
                tables.push(Self { origin, descriptions: Vec::new(), rows: Vec::new() });
                tables.len() - 1
            });
            let Self { origin, descriptions, rows } = &mut tables[index];
            let (backend, exec) = (origin.backend, identity.spec.exec);
            let description =
                format!("{} ({backend} back end, executor {exec})", identity.describe());
            if !descriptions.contains(&description) {
                descriptions.push(description);
            }
            tally.configs.iter().for_each(|config| config.merge_into(rows));
        }
        tables
    }

    /// Why too little was tested for a pass: in a configuration that the user named, or in all.
    pub fn why_no_pass(&self) -> Option<String> {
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
}
