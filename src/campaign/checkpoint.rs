//! Turns a round's failures into findings and hits, and moves the campaign past the round.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use phidiff_oracle::Reference;

use super::Campaign;
use super::round::{Batch, FailingCase, Incident};
use crate::finding::{Finding, one_line};
use crate::ledger::{self, Witness};
use crate::session::Rig;
use crate::store::{Store, evidence};
use crate::triage::{Bug, Diagnosis, Effort, Suspect};

/// A broken executor can fail on every case, and a few show the fault as well as all.
const MAX_SAVED_INCIDENTS: u64 = 100;

impl Campaign<'_> {
    pub(super) fn checkpoint(&mut self, rig: &Rig, batches: Vec<Batch>) -> Result<()> {
        let failing: Vec<_> = batches.iter().flat_map(|batch| &batch.failing).collect();
        let references = failing.iter().map(|one| Reference::new(&one.case, rig.tester.target()));
        let references = references.collect::<Result<Vec<_>, _>>()?;
        let suspects = references.iter().zip(&failing).map(|(reference, failing)| Suspect {
            subject: reference.into(),
            failures: failing.failures.clone(),
        });

        let mut known = self.plan.gate.clone().unwrap_or_default();
        let excused = known.len();
        let settled = self.record.findings.iter().filter(|found| self.record.is_settled(found));
        known.extend(settled.map(|finding| finding.bug.clone()));
        let effort = Effort { reduce: self.plan.reduce, stop: self.worker.stop() };
        let seen_at = self.seconds();
        let mut recorder = Recorder { campaign: self, rig, failing: &failing, seen_at };
        let hits = ledger::settle(rig, suspects.collect(), &mut known, effort, &mut recorder)?;

        let mut hits = hits.as_slice();
        for batch in &batches {
            let Some(own) = hits.split_off(..batch.failing.len()) else { break };
            for (failing, bugs) in batch.failing.iter().zip(own) {
                self.count_hits(failing, bugs, &known, excused);
            }
            batch.incidents.iter().try_for_each(|incident| self.save_incident(incident))?;
            self.record.tally.merge(&batch.tally);
        }
        rig.tester.clock().drain_into(&mut self.record.stages);
        self.record.sample(self.seconds());
        self.discard_superseded(&known[excused..])?;
        if !failing.is_empty() {
            self.clear_pending()?;
        }
        Ok(())
    }

    fn count_hits(
        &mut self,
        failing: &FailingCase,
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
                if found.first_case != failing.number {
                    found.hits += 1;
                    found.bug.learn_from(&failing.case, found.hits);
                }
            }
        }
    }

    /// Drops what an interrupted run made of cases that have now been diagnosed in full.
    fn discard_superseded(&mut self, known: &[Bug]) -> Result<()> {
        let (kept, superseded): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.record.findings).into_iter().partition(|finding| {
                !self.record.is_settled(finding) || known.iter().any(|bug| bug.id == finding.bug.id)
            });
        self.record.findings = kept;
        if !superseded.is_empty() {
            self.store.save_record(&self.record)?;
        }
        superseded.iter().try_for_each(|finding| self.store.remove_evidence(&finding.file))
    }

    fn pending_folder(&self) -> PathBuf {
        Path::new("pending").join(self.record.identity.key())
    }

    fn clear_pending(&self) -> Result<()> {
        self.store.remove(&self.pending_folder())?;
        // This fails, as it should, while another campaign has cases pending.
        let _ = std::fs::remove_dir(self.store.root().join("pending"));
        Ok(())
    }

    fn save_incident(&self, incident: &Incident) -> Result<()> {
        let tally = &self.record.tally;
        if tally.executor_faults.total() + tally.errors.total() >= MAX_SAVED_INCIDENTS {
            return Ok(());
        }
        let identity = &self.record.identity;
        let path =
            Path::new("incidents").join(format!("{}-{}.ll", identity.key(), incident.number));
        let case = evidence::case_text(&identity.origin, &incident.config, &incident.case);
        self.store.write(&path, format!("; {}\n{case}", one_line(&incident.what)).as_bytes())
    }
}

/// Saves failing cases before they are reduced, and findings as soon as they are made.
struct Recorder<'a, 'campaign> {
    campaign: &'a mut Campaign<'campaign>,
    rig: &'a Rig,
    failing: &'a [&'a FailingCase],
    seen_at: f64,
}

impl Witness for Recorder<'_, '_> {
    fn suspected(&mut self, suspect: usize) -> Result<()> {
        let (campaign, failing) = (&*self.campaign, self.failing[suspect]);
        campaign.progress.busy(format!("reducing case {}", failing.number));
        let origin = &campaign.record.identity.origin;
        let text = evidence::case_text(origin, &failing.failures[0].config, &failing.case);
        let path = campaign.pending_folder().join(format!("{}.ll", failing.number));
        campaign.store.write(&path, text.as_bytes())
    }

    fn diagnosed(&mut self, suspect: usize, diagnosis: Diagnosis) -> Result<()> {
        let (campaign, failing) = (&mut *self.campaign, self.failing[suspect]);
        let others = campaign.neighbours.iter().flat_map(|record| &record.findings);
        let file = Store::free_case_file(&diagnosis.bug.id, others);
        let finding = Finding {
            first_seconds: self.seen_at,
            ..Finding::new(self.rig, &diagnosis, file, failing.number)
        };
        let files = evidence::gather(&self.rig.tester, &finding, &diagnosis.case, &failing.case)?;
        campaign.store.save_evidence(&finding.file, &files)?;

        let findings = &mut campaign.record.findings;
        let before = findings.len();
        findings.retain(|earlier| earlier.bug.id != finding.bug.id);
        if findings.len() == before {
            let path = campaign.store.root().join(&finding.file);
            let line = format!("case {}: {}: {}", failing.number, finding.title(), path.display());
            campaign.progress.announce(&line);
        }
        // Recognition tries bugs in the order of their first cases.
        let position = findings.partition_point(|earlier| earlier.first_case <= finding.first_case);
        findings.insert(position, finding);
        campaign.store.save_record(&campaign.record)
    }
}
