//! `phidiff merge`.

use anyhow::{Result, anyhow};

use super::Status;
use crate::campaign::{self, Summary};
use crate::cli::args::Merge;
use crate::console::{self, count};
use crate::report::extent::Extent;
use crate::setup::session::Session;
use crate::store::record::without_overlap;

pub fn run(session: &Session, args: &Merge) -> Result<Status> {
    let (records, damaged) = campaign::merge(session, &args.dirs, &args.out)?;
    damaged.iter().for_each(|damaged| console::note(&format!("error: {damaged}")));
    let error = (!damaged.is_empty())
        .then(|| anyhow!("{} could not be merged", count(damaged.len(), "campaign")));
    let counted = without_overlap(&records);
    let extent = Extent::new(&counted, false).with_missing_shards(&records);
    let summary = Summary::new(&counted, &args.out);
    super::fuzz::conclude(&summary, &extent, error, args.common.json, args.stats)
}
