//! The CI gate: which findings are new, known and fixed.

pub mod baseline;

use std::path::{Path, PathBuf};

use anyhow::Result;

use self::baseline::Fixed;
use crate::campaign::{Campaign, Plan};
use crate::finding::{Finding, Origin};
use crate::report::summary::Summary;
use crate::session::Session;
use crate::store::Store;
use crate::survey::{Role, Survey};

pub struct Judgement {
    pub corpus: Survey,
    /// The campaign, with all the new findings, the corpus's first.
    pub summary: Summary,
    pub known: Vec<Finding>,
    pub fixed: Vec<Fixed>,
    /// Why the gate cannot pass even with nothing new.
    pub trouble: Option<String>,
}

pub fn judge(
    session: &Session,
    corpus: &[PathBuf],
    baseline: Option<&Path>,
    plan: Plan,
    store: &Store,
) -> Result<Judgement> {
    let rig = session.own_rig()?;
    let origin = Origin::of(&rig.tester);
    let mut corpus = Survey::take(session, corpus, Role::Subject)?;
    let origins = [std::slice::from_ref(&origin), &corpus.origins].concat();
    let replayed = baseline.map(|root| baseline::replay(session, root, &origins)).transpose()?;
    let baseline::Replayed { known: mut casebook, fixed, failing, problems } =
        replayed.unwrap_or_default();
    corpus.problems.extend(problems);
    let known_count = casebook.findings.len();
    casebook.explain(session, &failing, Some(store.root()))?;
    corpus.acquit(&casebook.explain(session, &corpus.failing, Some(store.root()))?);

    let excused = casebook.about(&origin).map(|finding| finding.bug.clone()).collect();
    let plan = Plan { gate: Some(excused), ..plan };
    let (record, error) = Campaign::open(&rig, &plan, session.worker, store)?.run();
    for finding in casebook.about(&origin) {
        finding.hits += record.excused_hits.get(&finding.bug.id).unwrap_or(&0);
    }
    let mut summary = Summary::new(&[record], store.root());
    summary.findings.splice(..0, casebook.findings.split_off(known_count));

    let corpus_is_idle = !corpus.functions.is_empty() && corpus.counts().compared == 0;
    let only_replays = plan.cases == Some(0) && !corpus.functions.is_empty();
    let trouble = (error.map(|error| format!("{error:#}")))
        .or_else(|| corpus.trouble(session))
        .or_else(|| corpus_is_idle.then(|| "nothing in the corpus was compared".to_owned()))
        .or_else(|| corpus.idle_config(&session.settings).filter(|_| only_replays))
        .or_else(|| summary.doubt().filter(|_| !only_replays));
    Ok(Judgement { corpus, summary, known: casebook.findings, fixed, trouble })
}

impl Judgement {
    pub fn new_findings(&self) -> &[Finding] {
        &self.summary.findings
    }

    /// "1 new, 2 known, 0 fixed".
    pub fn counts(&self) -> String {
        let (new, known, fixed) = (self.new_findings().len(), self.known.len(), self.fixed.len());
        format!("{new} new, {known} known, {fixed} fixed")
    }
}
