//! Compiles many programs in one run, and finds out whose fault a failed run is.
//!
//! A compiler stops at the first function that it fails on, and loses the code of those before. If it
//! names that function, the batch goes on from there, and all that got through are compiled together
//! at the end. If it does not, the batch is halved.
//!
//! A failed run may also be nobody's fault, as when the kernel kills it for lack of memory. So a
//! failure that is new must happen several times in a row, with the program alone, before it is blamed
//! on the program. Once it is *confirmed* in that way, its repeats cost less. A failed run that no
//! blamed program explains is repeated. If it fails again, the compiler fails on some runs only, and
//! halving with repeats finds the program. Otherwise it was an *incident*.

use phidiff_ir::{Module, Target};
use phidiff_machine::Code;
use phidiff_oracle::is_library_function;

use super::attempt::{Accepted, FailedRun, REPEATS, attempt, ensure_works};
use super::diagnostics::{self, Rejection};
use super::input::SourceFile;
use super::{ExternalCompiler, InputSize, InputText};
use crate::CompileFailureKind::{Crash, Hang, Verifier};
use crate::{BackendError, Compiled, Incident, Program};

/// What fails this often in a row is not failing by chance.
const STEADY: usize = 4;

pub struct BatchCompilation<'a, C> {
    pub compiler: &'a C,
    pub programs: &'a [Program<'a>],
    pub results: Vec<Option<Compiled>>,
}

/// Programs to compile together.
struct SubBatch {
    members: Vec<usize>,
    /// How often the compiler has already failed on the only member.
    failures: usize,
}

impl From<&[usize]> for SubBatch {
    fn from(members: &[usize]) -> Self {
        Self { members: members.to_vec(), failures: 0 }
    }
}

/// A failed run that was not blamed on a program.
struct Unblamed {
    members: Vec<usize>,
    failed: FailedRun,
}

impl<'a, C: ExternalCompiler> BatchCompilation<'a, C> {
    pub fn pending(&self) -> Vec<usize> {
        (0..self.programs.len()).filter(|index| self.results[*index].is_none()).collect()
    }

    /// If the compiler cannot read the user's file, which may be of another version, the programs
    /// stay pending.
    pub fn compile_together(
        &mut self,
        all: Vec<usize>,
        file: Option<&SourceFile>,
    ) -> Result<(), BackendError> {
        // What a batch shows of a program must show again when that is compiled alone.
        let mut has_sharer = false;
        let (alone, rest): (Vec<usize>, _) = all.iter().partition(|index| {
            let module = self.programs[**index].module;
            let shares_code = file.is_none() && self.compiler.shares_code(module);
            self.compiler.history().has_failed(module)
                || shares_code && std::mem::replace(&mut has_sharer, true)
        });
        let mut groups: Vec<SubBatch> =
            alone.chunks(1).chain([&rest[..]]).map(SubBatch::from).collect();
        let (mut passed, mut unblamed) = (Vec::new(), Vec::new());
        while let Some(SubBatch { members, failures }) = groups.pop().or_else(|| take(&mut passed))
        {
            if members.is_empty() {
                continue;
            }
            let (text, size) = self.text(&members, file);
            let failed = match attempt(self.compiler, &text.contents, size)? {
                Ok(accepted) => {
                    self.accept(&text, &members, accepted);
                    continue;
                }
                Err(failed) => failed,
            };
            if file.is_some() && matches!(failed.rejection, Rejection::Unreadable(_)) {
                continue;
            }
            let named = diagnostics::failing_function(&failed.finished.messages).and_then(|name| {
                (0..members.len()).find(|position| text.functions(*position).any(|it| it == name))
            });
            let is_alone = members.len() == 1;
            if let Some(position) = if is_alone { Some(0) } else { named } {
                passed.extend(&members[..position]);
                groups.push(members[position + 1..].into());
                let failures = failures + usize::from(failed.failure().is_some());
                if self.is_certain(&failed, failures, is_alone) {
                    self.reject(members[position], failed)?;
                    continue;
                }
                groups.push(SubBatch { members: vec![members[position]], failures });
            } else {
                groups.extend(halves(&members).map(SubBatch::from));
            }
            unblamed.extend(failed.failure().is_some().then_some(Unblamed { members, failed }));
        }
        self.explain(unblamed, file)
    }

    /// Whether a run is the fault of one program, on which this many in a row have failed.
    fn is_certain(&self, failed: &FailedRun, failures: usize, is_alone: bool) -> bool {
        let is_own = is_alone || self.compiler.is_conclusive(&failed.finished);
        let Some(failure) = failed.failure() else { return is_own };
        match (failure.kind, self.compiler.history().is_confirmed(failure)) {
            // A signal from another process says nothing of the program, however well known.
            (Crash, true) if !failed.finished.was_killed() => failures >= 2,
            (Crash, _) | (Verifier, false) => failures >= STEADY,
            // Each repeat of a hang takes the whole time limit.
            (Hang, false) => failures >= 2,
            (Hang | Verifier, true) => is_own,
        }
    }

    fn text<'f>(
        &self,
        members: &[usize],
        file: Option<&'f SourceFile>,
    ) -> (InputText<'f>, InputSize)
    where
        'a: 'f,
    {
        let modules: Vec<&Module> = members.iter().map(|it| self.programs[*it].module).collect();
        (InputText::new(&modules, file, self.compiler.dialect()), InputSize::of(&modules))
    }

    /// Deals with the failed runs that were not blamed on a program.
    fn explain(
        &mut self,
        mut unblamed: Vec<Unblamed>,
        file: Option<&SourceFile>,
    ) -> Result<(), BackendError> {
        // Repeats are slow, so only the smallest group gets them.
        unblamed.sort_by_key(|run| run.members.len());
        let mut may_repeat = true;
        for Unblamed { members, failed } in unblamed {
            let shows_it = |index: &usize| match (&self.results[*index], &failed.rejection) {
                (Some(Compiled::Failed(own)), Rejection::Failure(seen)) => {
                    !failed.finished.was_killed() || own.signature == seen.signature
                }
                _ => false,
            };
            if members.iter().any(shows_it) {
                continue;
            }
            let (text, size) = self.text(&members, file);
            // A batch that runs out of time again was only given too little.
            if failed.is(Hang)
                && members.len() > 1
                && attempt(self.compiler, &text.contents, size)?.is_err()
            {
                continue;
            }
            let input = text.contents;
            if failed.is_own_fault()
                && std::mem::take(&mut may_repeat)
                && let Some((index, failed)) = self.find_intermittent(&members, file)?
            {
                self.reject(index, failed)?;
                continue;
            }
            self.compiler.history().add_incident(Incident {
                config: self.compiler.config().to_owned(),
                what: failed.describe(),
                input,
            });
        }
        Ok(())
    }

    /// The member on which the compiler fails in some runs, if it does.
    fn find_intermittent(
        &self,
        members: &[usize],
        file: Option<&SourceFile>,
    ) -> Result<Option<(usize, FailedRun)>, BackendError> {
        let (text, size) = self.text(members, file);
        let mut failures = 0;
        for run in 1..=REPEATS {
            match attempt(self.compiler, &text.contents, size)? {
                Err(failed) if failed.is_own_fault() => {
                    if let [index] = members {
                        return Ok(Some((*index, failed)));
                    }
                    failures += 1;
                }
                _ => {}
            }
            if failures == STEADY && run == STEADY {
                break;
            }
            if (1..run).contains(&failures) {
                let mut found = halves(members).map(|half| self.find_intermittent(half, file));
                return found.find_map(Result::transpose).transpose();
            }
        }
        Ok(None)
    }

    fn reject(&mut self, index: usize, failed: FailedRun) -> Result<(), BackendError> {
        // A compiler that got as far as a pass has started well.
        if failed.is(Crash) && diagnostics::running_pass(&failed.finished.messages).is_none() {
            ensure_works(self.compiler)?;
        }
        let module = self.programs[index].module;
        self.compiler.history().add_failure(module);
        let ignored = diagnostics::ignored_processor(&failed.finished.messages, module);
        self.results[index] = Some(match failed.rejection {
            Rejection::Failure(failure) => {
                self.compiler.history().confirm(&failure);
                Compiled::Failed(failure)
            }
            Rejection::Unsupported(reason) => Compiled::Unsupported(ignored.unwrap_or(reason)),
            Rejection::Unreadable(what) => {
                Compiled::Unsupported(format!("the compiler cannot read it: {what}"))
            }
        });
        Ok(())
    }

    fn accept(&mut self, text: &InputText, members: &[usize], accepted: Accepted) {
        let target = self.compiler.target();
        for (position, index) in members.iter().enumerate() {
            let functions: Vec<_> = text.functions(position).collect();
            let reason =
                diagnostics::ignored_processor(&accepted.messages, self.programs[*index].module)
                    .or_else(|| self.compiler.untested_reason(&accepted.messages, &functions));
            self.results[*index] = Some(match (reason, &accepted.code) {
                (Some(reason), _) => Compiled::Unsupported(reason),
                (None, Some(whole)) => runnable(text.extract(position, whole), target),
                (None, None) => Compiled::Verified,
            });
        }
    }
}

/// No x86-32 library has the 128-bit routines, and versions of LLVM call them in different ways.
fn runnable(code: Code, target: Target) -> Compiled {
    let undefined = code.symbols.iter().filter(|symbol| symbol.place.is_none());
    let mut routines = undefined.map(|symbol| &symbol.name).filter(|name| name.starts_with("__"));
    let is_wide = |name: &&String| name.contains("ti") && is_library_function(name);
    match routines.find(is_wide).filter(|_| target == Target::X86_32) {
        Some(name) => Compiled::Unsupported(format!("it calls {name}, which x86-32 lacks")),
        None => Compiled::Code { code, verifier_error: None },
    }
}

fn halves(members: &[usize]) -> impl Iterator<Item = &[usize]> {
    members.chunks(members.len().div_ceil(2))
}

fn take(members: &mut Vec<usize>) -> Option<SubBatch> {
    (!members.is_empty()).then(|| SubBatch { members: std::mem::take(members), failures: 0 })
}
