//! Turns the queue of failing cases into findings and hits.
//!
//! The queue is saved before a reduction starts, and a finding as soon as it is diagnosed. A case
//! leaves the queue, and its hits are counted, only when all its failures are assigned. So a run
//! that dies at any point loses no failure and counts none twice.
//!
//! A finding whose first case is still queued is not *triaged*: it is reported, but explains no
//! other failure. The next run diagnoses that case again, and replaces or discards the finding.

use std::collections::BTreeSet;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use phidiff_ir::Case;
use phidiff_oracle::Reference;
use rayon::prelude::*;

use super::{Campaign, Role};
use crate::console::count;
use crate::store::record::PendingCase;
use crate::store::{Finding, finding_files};
use crate::tester::{Journal, Matrix};
use crate::triage::dedup::{self, Observer};
use crate::triage::{Bug, Diagnosis, Effort, FailingCase};

/// A finding lists the cases of this many hits, which keeps the record small.
const MAX_LISTED_HITS: usize = 10_000;

impl Campaign<'_> {
    /// Triages the queue, or as much of its front as there is time for.
    pub(super) fn triage(&mut self, matrix: &Matrix) -> Result<()> {
        if self.record.pending.is_empty() {
            return Ok(());
        }
        let queue = self.record.pending.clone();
        self.progress.begin(format!("triaging {}", count(queue.len(), "failing case")));
        // Even a fresh case is read from its text, so that a resumed reduction takes the same
        // steps.
        let (target, llvm) = (matrix.tester.target(), matrix.tester.backend().llvm_version());
        let read = |pending: &PendingCase| {
            let parsed = phidiff_ir::parse_for_llvm(&pending.text, None, llvm);
            Ok(parsed.with_context(|| format!("cannot read case {}", pending.number))?.case)
        };
        let cases = queue.par_iter().map(read).collect::<Result<Vec<_>>>()?;
        let references = cases.par_iter().map(|case| Reference::new(case, target));
        let references = references.collect::<Result<Vec<_>, _>>()?;
        let failing_cases = references.iter().zip(&queue).map(|(reference, pending)| FailingCase {
            subject: reference.into(),
            failures: pending.failures.clone(),
        });

        let mut known = match &self.plan.role {
            Role::Fuzz => Vec::new(),
            Role::Gate { excused, .. } => excused.clone(),
        };
        let excused = known.len();
        let triaged = self.record.findings.iter().filter(|found| self.record.is_triaged(found));
        known.extend(triaged.map(|finding| finding.bug.clone()));

        let journal = self.store.root().join(self.pending_folder()).join("journal");
        let journal = Arc::new(Journal::open(journal));
        let matrix =
            &Matrix { tester: matrix.tester.with_journal(journal.clone()), ..matrix.clone() };
        let effort = Effort { reduce: self.plan.reduce, stop: self.worker.stop() };
        let seen_at = self.seconds();
        let mut recorder =
            Recorder { campaign: self, matrix, queue: &queue, cases: &cases, seen_at };
        let hits =
            dedup::assign(matrix, failing_cases.collect(), &mut known, effort, &mut recorder)?;

        for ((pending, case), bugs) in queue.iter().zip(&cases).zip(&hits) {
            self.count_hits(pending.number, case, bugs, &known, excused);
        }
        self.record.pending.drain(..hits.len());
        self.discard_superseded(&known[excused..])?;
        let took_long = |limit: Duration| self.seconds() - seen_at > limit.as_secs_f64() / 2.0;
        self.record.is_queue_stuck = hits.is_empty()
            && !journal.has_grown()
            && self.is_out_of_time()
            && self.plan.time.is_some_and(took_long);
        if self.record.is_queue_stuck {
            self.progress.announce(&format!(
                "warning: one step in the triage of case {} did not end in this run; give it more --time",
                queue[0].number
            ));
        }
        match self.record.pending.first() {
            Some(first) => {
                journal.flush();
                self.save_pending(first, &cases[hits.len()])
            }
            None if self.has_later_reduction() => Ok(()),
            None => self.clear_pending(),
        }
    }

    /// Whether an earlier run was reducing a case that this one has yet to reach, and so will need
    /// the journal. That happens to a gate that accepts, since it starts from the first case.
    fn has_later_reduction(&self) -> bool {
        let files = self.store.root().join(self.pending_folder()).read_dir().into_iter().flatten();
        let number = |file: DirEntry| file.path().file_stem()?.to_str()?.parse::<u64>().ok();
        files.flatten().filter_map(number).any(|number| number >= self.record.next_case())
    }

    fn count_hits(
        &mut self,
        number: u64,
        case: &Case,
        bugs: &BTreeSet<usize>,
        known: &[Bug],
        excused: usize,
    ) {
        for &bug in bugs {
            let id = &known[bug].id;
            if bug < excused {
                *self.record.excused_hits.entry(id.clone()).or_default() += 1;
            } else if let Some(found) = self.record.findings.iter_mut().find(|f| f.bug.id == *id) {
                // A finding starts out with the hit of its first case.
                if found.first_case != number {
                    found.hits += 1;
                    found.hit_cases.push(number);
                    found.hit_cases.truncate(MAX_LISTED_HITS);
                    found.bug.learn_from(case, found.hits);
                }
            }
        }
    }

    /// Drops what an earlier run made of cases that this one has got further with.
    fn discard_superseded(&mut self, known: &[Bug]) -> Result<()> {
        let (kept, superseded): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.record.findings).into_iter().partition(|finding| {
                known.iter().any(|bug| bug.id == finding.bug.id)
                    || !(finding.provisional || self.record.is_triaged(finding))
            });
        self.record.findings = kept;
        if !superseded.is_empty() {
            self.store.save_record(&self.record)?;
        }
        // After a merge, campaigns share the files of their findings.
        let mut unused = superseded.iter().filter(|found| !self.neighbours.uses(&found.file));
        unused.try_for_each(|finding| self.store.remove_finding_files(&finding.file))
    }

    fn pending_folder(&self) -> PathBuf {
        Path::new("pending").join(&self.record.key)
    }

    fn save_pending(&self, pending: &PendingCase, case: &Case) -> Result<()> {
        let origin = &self.record.identity.origin;
        let text = finding_files::case_text(origin, &pending.failures[0].config, case);
        let path = self.pending_folder().join(format!("{}.ll", pending.number));
        self.store.write(&path, text.as_bytes())
    }

    pub(super) fn clear_pending(&self) -> Result<()> {
        self.store.remove(&self.pending_folder())?;
        // This fails, as it should, while another campaign has cases pending.
        let _ = std::fs::remove_dir(self.store.root().join("pending"));
        Ok(())
    }
}

/// Saves the queue before a case is reduced, and findings as soon as they are made.
struct Recorder<'a, 'campaign> {
    campaign: &'a mut Campaign<'campaign>,
    matrix: &'a Matrix,
    queue: &'a [PendingCase],
    cases: &'a [Case],
    seen_at: f64,
}

impl Recorder<'_, '_> {
    fn task(&self, index: usize) -> String {
        let size = count(self.cases[index].module.instruction_count(), "instruction");
        format!("reducing case {} from {size}", self.queue[index].number)
    }
}

impl Observer for Recorder<'_, '_> {
    fn reducing(&mut self, index: usize) -> Result<()> {
        self.campaign.progress.begin(self.task(index));
        self.campaign.checkpoint(0)?;
        self.campaign.save_pending(&self.queue[index], &self.cases[index])
    }

    fn shrunk(&self, index: usize, instructions: usize) {
        self.campaign.progress.update(format!("{}, now {instructions}", self.task(index)));
    }

    fn diagnosed(&mut self, index: usize, diagnosis: Diagnosis) -> Result<()> {
        let (campaign, number) = (&mut *self.campaign, self.queue[index].number);
        let (id, tester) = (&diagnosis.bug.id, &self.matrix.tester);
        let findings = &mut campaign.record.findings;
        let earlier = findings.iter().position(|it| it.bug.id == *id).map(|at| findings.remove(at));
        let file = match &earlier {
            Some(earlier) if !campaign.neighbours.uses(&earlier.file) => earlier.file.clone(),
            _ => campaign.neighbours.free_case_file(id, findings),
        };
        let finding = Finding {
            first_seconds: self.seen_at,
            hit_cases: vec![number],
            ..Finding::new(self.matrix, &diagnosis, file, number)
        };
        let files = finding_files::gather(tester, &finding, &diagnosis.case, &self.cases[index])?;
        campaign.store.save_finding_files(&finding.file, &files)?;

        if earlier.is_none() {
            let path = campaign.store.root().join(&finding.file);
            let line = format!("case {number}: {}: {}", finding.title(), path.display());
            campaign.progress.announce(&line);
        }
        // Recognition tries bugs in the order of their first cases.
        let position = findings.partition_point(|other| other.first_case <= number);
        findings.insert(position, finding);
        campaign.store.save_record(&campaign.record)
    }
}
