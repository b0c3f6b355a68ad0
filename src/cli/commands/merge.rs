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
    let (records, left_out) = campaign::merge(session, &args.dirs, &args.out)?;
    left_out.iter().for_each(|why| console::note(&format!("error: {why}")));
    let error = (!left_out.is_empty())
        .then(|| anyhow!("{} could not be merged", count(left_out.len(), "campaign")));
    let counted = without_overlap(&records);
    let extent = Extent::new(&counted, false).with_missing_shards(&records);
    let summary = Summary::new(&counted, &args.out);
    super::fuzz::conclude(&summary, &extent, error, args.common.json, args.stats)
}
