//! Turns failures into bugs, one for each cause.
//!
//! A *failure* is a symptom that one case shows in one configuration. A *bug* is a cause of
//! failures, and a failure that it explains is one of its *hits*. A failure goes through these
//! files:
//!
//! 1. `dedup` takes many failing cases in order, and offers each failure to the known bugs.
//! 2. `recognition` ([`recognise`]) says whether a known bug explains it, in a compilation or two.
//! 3. `diagnosis` ([`diagnose`]) reduces a failure that is left over, which takes hundreds.
//! 4. `bug` describes the reduced case's bug, and gives it its id.
//!
//! Steps 2 to 4 ask whether a case still fails without some operations. `op_class` sorts operations
//! into classes, `rewrite` takes a class out of a case, and `trial` tests the result.
//!
//! `docs/reduction.md` gives the rules as users meet them.

mod bug;
pub(crate) mod dedup;
mod diagnosis;
mod op_class;
mod recognition;
mod rewrite;
#[cfg(test)]
mod tests;
mod trial;

pub use bug::{Bug, Evidence};
pub use diagnosis::{Diagnosis, Effort, diagnose, reproduce};
pub use recognition::recognise;

use crate::tester::{Failure, Subject};

/// A case and the ways in which it fails.
#[derive(Clone)]
pub struct FailingCase<'a> {
    pub subject: Subject<'a>,
    pub failures: Vec<Failure>,
}
