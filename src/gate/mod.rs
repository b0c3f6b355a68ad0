//! The CI gate: which findings are new, known and fixed.
//!
//! A gate that runs out of time may hold failures that it could not match with a bug. It calls one
//! new only if no known bug fails in that class. Any other leaves the gate without a verdict.

pub mod baseline;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::baseline::{Fixed, Unfinished};
use crate::campaign::{self, Campaign, Plan, Progress, Summary};
use crate::check::{CheckResults, FileKind, FindingSet};
use crate::console::count;
use crate::process::cancel;
use crate::setup::session::Session;
use crate::store::record::CampaignRecord;
use crate::store::{self, Finding, Store};
use crate::tester::{Kind, Origin};

pub struct GateResult {
    pub corpus: CheckResults,
    /// The campaign, with all the new findings, the corpus's first.
    pub summary: Summary,
    pub record: CampaignRecord,
    pub interrupted: bool,
    pub known: Vec<Finding>,
    pub fixed: Vec<Fixed>,
    unfinished: Vec<Unfinished>,
    /// Why the gate cannot pass even with nothing new.
    pub trouble: Option<String>,
    /// Whether that is only that the time ended before every failure was triaged.
    pub is_out_of_time: bool,
}

/// The corpus and the baseline, as far as there was time for them.
struct Replay {
    corpus: CheckResults,
    /// The baseline's bugs, and then the new ones.
    found: FindingSet,
    known_count: usize,
    fixed: Vec<Fixed>,
    unfinished: Vec<Unfinished>,
    is_whole: bool,
}

pub fn judge(
    session: &Session,
    corpus: &[PathBuf],
    baseline: Option<&Path>,
    accepts: bool,
    plan: Plan,
    store: &Store,
) -> Result<GateResult> {
    let matrix = session.own_matrix()?;
    let origin = Origin::of(&matrix.tester);
    let Replay { corpus, mut found, known_count, fixed, unfinished, is_whole } =
        replay(session, corpus, baseline, accepts, &origin, store)?;
    found.findings[known_count..].iter_mut().for_each(|new| new.corpus_hits = new.hits);

    let excused = found.about(&origin).map(|finding| finding.bug.clone()).collect();
    let plan = Plan { role: campaign::Role::Gate { excused, accepts }, ..plan };
    let campaign = Campaign::open(&matrix, &plan, session.worker, store)?;
    let (mut record, error) =
        if is_whole { campaign.run() } else { (campaign.into_record(), None) };
    for finding in found.about(&origin) {
        finding.hits += record.excused_hits.get(&finding.bug.id).unwrap_or(&0);
    }
    let mut left_unfinished = Vec::new();
    for bug in &unfinished {
        let is_met = |found: &FindingSet| {
            record.findings.iter().chain(&found.findings).any(|new| bug.is_replaced_by(new))
        };
        if !is_met(&found) && !session.worker.is_stopping() {
            found.explain(session, &bug.failing, Some(store.root()))?;
        }
        left_unfinished.extend((!is_met(&found)).then(|| bug.finding.clone()));
    }
    let interrupted = session.worker.is_interrupted();
    let mut summary = Summary::new(std::slice::from_ref(&record), store.root());
    summary.tally.incidents += session.collect_incidents(store.root())?;
    let from_corpus = found.findings.split_off(known_count);
    store_with_campaign(&from_corpus, &mut record, store)?;
    summary.findings.splice(..0, from_corpus);

    let corpus_is_idle = is_whole && !corpus.functions.is_empty() && corpus.counts().compared == 0;
    let only_replays = is_whole && plan.cases == Some(0) && !corpus.functions.is_empty();
    let fault = (error.map(|error| format!("{error:#}")))
        .or_else(|| interrupted.then(|| "interrupted".to_owned()))
        .or_else(|| corpus.trouble(session))
        .or_else(|| corpus_is_idle.then(|| "nothing in the corpus was compared".to_owned()))
        .or_else(|| corpus.idle_config(&session.settings).filter(|_| only_replays))
        .or_else(|| summary.why_no_pass().filter(|_| is_whole && !only_replays));
    let undone = match record.pending.len() {
        _ if !is_whole => Some("the corpus and the baseline were replayed and triaged".to_owned()),
        0 => None,
        cases => Some(format!(
            "{} (see {}) could be told apart as known or new",
            count(cases, "failing case"),
            store.root().join("pending").display()
        )),
    };
    let is_out_of_time = fault.is_none() && undone.is_some();
    let late = undone.map(|what| format!("the time ended before {what}; give it more --time"));
    let (known, trouble) = ([found.findings, left_unfinished].concat(), fault.or(late));
    Ok(GateResult {
        corpus,
        summary,
        record,
        interrupted,
        known,
        fixed,
        unfinished,
        trouble,
        is_out_of_time,
    })
}

fn replay(
    session: &Session,
    corpus_paths: &[PathBuf],
    baseline: Option<&Path>,
    accepts: bool,
    origin: &Origin,
    store: &Store,
) -> Result<Replay> {
    let progress = Progress::new(0, None);
    progress.begin("replaying the corpus".to_owned());
    let mut corpus = CheckResults::of_files(session, corpus_paths, FileKind::Ordinary)?;
    progress.begin("replaying the baseline".to_owned());
    let origins = [std::slice::from_ref(origin), &corpus.origins].concat();
    let replayed =
        baseline.map(|root| baseline::replay(session, root, &origins, accepts)).transpose()?;
    let baseline::Replayed { known: mut found, fixed, failing, errors, unfinished } =
        replayed.unwrap_or_default();
    corpus.errors.extend(errors);

    let has_files = !corpus_paths.is_empty() || baseline.is_some_and(Path::exists);
    let is_cut_short = || has_files && session.worker.is_stopping();
    if is_cut_short() {
        // Half a baseline would make known bugs look new, and a cancelled test is no bad file.
        if cancel::is_cancelled() {
            corpus.errors.clear();
        }
        let (found, fixed, unfinished) = Default::default();
        return Ok(Replay { corpus, found, known_count: 0, fixed, unfinished, is_whole: false });
    }
    progress.begin("matching and reducing the corpus's failures".to_owned());
    let known_count = found.findings.len();
    found.explain(session, &failing, Some(store.root()))?;
    corpus.withdraw_failures(&found.explain(session, &corpus.failing, Some(store.root()))?);
    Ok(Replay { corpus, found, known_count, fixed, unfinished, is_whole: !is_cut_short() })
}

/// Puts copies of the corpus's findings where `report` and `merge` look.
fn store_with_campaign(
    findings: &[Finding],
    record: &mut CampaignRecord,
    store: &Store,
) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let campaigns = store::read_campaigns(store.root())?;
    for finding in findings {
        let file = campaigns.free_case_file(&finding.bug.id, &record.findings);
        // A minimal case is not saved again, so its finding names the user's own file.
        if finding.file.starts_with(store.root().join("checked")) {
            store.copy_finding_files(&finding.file, &file)?;
        } else {
            store.copy(&finding.file, &file)?;
        }
        record.findings.push(Finding { file, in_corpus: true, ..finding.clone() });
    }
    store.save_record(record)
}

impl GateResult {
    pub fn new_findings(&self) -> &[Finding] {
        &self.summary.findings
    }

    /// Makes the baseline match, as far as the run allows, and says whether it did so.
    pub fn accept_into(&mut self, root: &Path) -> Result<bool> {
        // Half a diagnosis of wrong code would excuse all wrong code. A message names its bug.
        let is_identified =
            |it: &Finding| !it.provisional || matches!(it.bug.kind, Kind::Crash | Kind::Verifier);
        if self.is_out_of_time && self.new_findings().iter().any(is_identified) {
            self.summary.findings.retain(is_identified);
            // A fixed bug's case may show a new one that has not been diagnosed.
            self.fixed.clear();
        } else if self.trouble.is_some() {
            // A run that went wrong is no picture of what is known.
            return Ok(false);
        }
        baseline::accept(root, self.new_findings(), &self.unfinished, &self.fixed)?;
        Ok(true)
    }

    /// "1 new, 2 known, 0 fixed".
    pub fn counts(&self) -> String {
        let (new, known, fixed) = (self.new_findings().len(), self.known.len(), self.fixed.len());
        let untriaged = match self.record.pending.len() {
            0 => String::new(),
            cases => format!("; {} undecided", count(cases, "failing case")),
        };
        format!("{new} new, {known} known, {fixed} fixed{untriaged}")
    }
}
