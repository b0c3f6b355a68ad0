//! Campaigns that tested some of the same cases, and the shards that none of them tested.
//!
//! Campaigns that differ only in their shard form a *series*. A case number means the same in each,
//! and also in those that differ in their executor, or in being a gate.
//! A case that several of them tested counts for just one. A campaign that the others cover whole
//! counts for nothing, and then all totals are exact. Of one that they cover in part, the cases and
//! the listed hits are exact, and the other counts, which are stored only as sums, are scaled.

use super::{CampaignRecord, Shard, Tally};
use crate::store::Finding;

/// A list of missing shards ends here, since an array may have any size.
const MAX_MISSING: usize = 1000;

/// The same campaigns, with their counts and hits cut down so that no case counts twice.
pub fn without_overlap(records: &[CampaignRecord]) -> Vec<CampaignRecord> {
    let mut order: Vec<_> = (0..records.len()).collect();
    order
        .sort_by_key(|index| (records[*index].identity.configs.len(), records[*index].tally.cases));
    // Each gives way to those after it, and to the earlier ones that are needed if those cover it.
    let mut needed = order.clone();
    for index in order {
        let others = needed.iter().filter(|other| **other != index).map(|other| &records[*other]);
        let overlapping = overlapping(&records[index], others);
        if !overlapping.is_empty() && own_cases(&records[index], &overlapping).next().is_none() {
            needed.retain(|other| *other != index);
        }
    }
    let trim = |(index, record): (usize, &CampaignRecord)| {
        let after = needed.iter().position(|own| *own == index).map_or(0, |at| at + 1);
        let others = needed[after..].iter().map(|other| &records[*other]);
        without_cases_of(record, &overlapping(record, others))
    };
    records.iter().enumerate().map(trim).collect()
}

/// Those of `others` that may have tested some of the record's cases.
fn overlapping<'a>(
    record: &CampaignRecord,
    others: impl Iterator<Item = &'a CampaignRecord>,
) -> Vec<&'a CampaignRecord> {
    let own = &record.identity;
    others.filter(|it| it.identity.shard.meets(own.shard) && it.identity.covers(own)).collect()
}

fn own_cases(
    record: &CampaignRecord,
    overlapping: &[&CampaignRecord],
) -> impl Iterator<Item = u64> {
    let numbers = (0..record.tally.cases).map(|position| record.identity.shard.number(position));
    numbers.filter(|number| !is_tested(*number, overlapping))
}

fn is_tested(number: u64, records: &[&CampaignRecord]) -> bool {
    records.iter().any(|it| it.identity.shard.takes(number) && number < it.next_case())
}

fn without_cases_of(record: &CampaignRecord, overlapping: &[&CampaignRecord]) -> CampaignRecord {
    let mut trimmed = record.clone();
    if overlapping.is_empty() {
        return trimmed;
    }
    let share = own_cases(record, overlapping).count() as f64 / record.tally.cases.max(1) as f64;
    trimmed.tally = scaled(&record.tally, share);
    trimmed.pending.retain(|case| !is_tested(case.number, overlapping));
    // A gate keeps no finding for a bug of its baseline, and another executor may miss a bug.
    let is_counted_there = |finding: &&mut Finding| {
        let mut others = overlapping.iter().flat_map(|other| &other.findings);
        others.any(|other| other.file == finding.file || other.bug.id == finding.bug.id)
    };
    for finding in trimmed.findings.iter_mut().filter(is_counted_there) {
        let unlisted = finding.generated_hits().saturating_sub(finding.hit_cases.len() as u64);
        finding.hit_cases.retain(|number| !is_tested(*number, overlapping));
        finding.hits =
            finding.corpus_hits + finding.hit_cases.len() as u64 + scale(unlisted, share);
    }
    trimmed
}

fn scale(count: u64, share: f64) -> u64 {
    (count as f64 * share).round() as u64
}

/// Every whole number in a tally is a count, however deep it lies.
fn scaled(tally: &Tally, share: f64) -> Tally {
    fn visit(value: &mut serde_json::Value, share: f64) {
        use serde_json::Value::{Array, Object};
        match (value.as_u64(), value) {
            (Some(count), value) => *value = scale(count, share).into(),
            (None, Array(items)) => items.iter_mut().for_each(|item| visit(item, share)),
            (None, Object(fields)) => fields.values_mut().for_each(|field| visit(field, share)),
            (None, _) => {}
        }
    }
    let mut value = serde_json::to_value(tally).expect("plain data");
    visit(&mut value, share);
    serde_json::from_value(value).expect("only numbers changed")
}

/// The shards that a series lacks, each with one of the campaigns that it belongs with.
pub fn missing_shards(records: &[CampaignRecord]) -> Vec<(Shard, &CampaignRecord)> {
    let mut missing = Vec::new();
    for (index, record) in records.iter().enumerate() {
        let (identity, shard) = (&record.identity, record.identity.shard);
        let is_sibling = |it: &&CampaignRecord| {
            it.identity.shard.count() == shard.count() && it.identity.is_in_series(identity)
        };
        if records[..index].iter().any(|it| is_sibling(&it)) {
            continue;
        }
        let shortest =
            records.iter().filter(is_sibling).map(|it| it.tally.cases).min().unwrap_or(0);
        let series: Vec<_> =
            records.iter().filter(|it| it.identity.is_in_series(identity)).collect();
        let is_missing = |wanted: &Shard| {
            // A finer split of it names its own missing parts.
            let mut present = series.iter().map(|it| it.identity.shard);
            let is_split =
                |it: Shard| it != Shard::WHOLE && it.contains(*wanted) || wanted.contains(it);
            // Siblings differ in length by one case.
            let mut positions = 0..shortest.saturating_sub(1).max(1);
            !present.any(is_split) && !positions.all(|at| is_tested(wanted.number(at), &series))
        };
        let absent = shard.siblings().filter(is_missing).take(MAX_MISSING);
        missing.extend(absent.map(|shard| (shard, record)));
    }
    missing
}
