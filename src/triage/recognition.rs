//! Tells whether a failure is a known bug's, without reducing it.

use phidiff_backends::BackendError;

use super::traits::constructs;
use super::{Bug, Suspect};
use crate::tester::{Failure, Subject, Tester};

/// For each failure of each suspect, the first of the `known` bugs that explains it.
pub fn recognise(
    tester: &Tester,
    suspects: &[Suspect],
    known: &[Bug],
) -> Result<Vec<Vec<Option<usize>>>, BackendError> {
    let first = |subject, failure| {
        for (index, bug) in known.iter().enumerate() {
            if explains(tester, bug, subject, failure)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    };
    suspects
        .iter()
        .map(|it| it.failures.iter().map(|failure| first(it.subject, failure)).collect())
        .collect()
}

fn explains(
    tester: &Tester,
    bug: &Bug,
    subject: Subject,
    failure: &Failure,
) -> Result<bool, BackendError> {
    let evidence = &bug.evidence;
    let has = |wanted| constructs(&subject.reference.case.module).iter().any(|it| it.has(wanted));
    if evidence.manner != failure.symptom.manner() || !evidence.essential.is_none_or(has) {
        return Ok(false);
    }
    let Some(workaround) = &evidence.workaround else { return Ok(true) };
    let outcomes = tester.test(&[subject], &format!("{} {workaround}", failure.config))?;
    Ok(!outcomes.iter().flat_map(|it| &it.symptoms).any(|it| it.is_like(&failure.symptom)))
}
