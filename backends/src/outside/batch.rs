//! Compiles many programs in one run, and finds out whose fault a failed run is.
//!
//! A compiler stops at the first function that it fails on, and loses the code of those before. If it
//! names that function, the batch goes on from there, and all that got through are compiled together
//! at the end. If it does not, the batch is halved.
//!
//! A failed run may also be nobody's fault, as when the kernel kills it for lack of memory. So a crash
//! is laid on a program only when it has happened twice, the second time with the program alone. A
//! failed run that no such crash explains is repeated. If it fails again, the compiler crashes on some
//! runs only, and halving with repeats finds the program. Otherwise it was an *incident*.

use phidiff_ir::Module;

use super::complaint::{self, Complaint};
use super::text::File;
use super::{Failed, Made, Outside, REPEATS, Size, Text, attempt, ensure_works, runnable};
use crate::{BackendError, CompileFailureKind, Compiled, Incident, Program};

/// A signal from outside says so little of the program that it must come this often.
const KILLS: usize = 4;
/// A batch that fails this often in a row, though its parts pass, is not failing by chance.
const STEADY: usize = 4;

pub struct Batch<'a, C> {
    pub compiler: &'a C,
    pub programs: &'a [Program<'a>],
    pub results: Vec<Option<Compiled>>,
}

/// Programs to compile together.
struct Group {
    members: Vec<usize>,
    /// How often the compiler has already crashed on the only member.
    crashes: usize,
}

impl From<&[usize]> for Group {
    fn from(members: &[usize]) -> Self {
        Self { members: members.to_vec(), crashes: 0 }
    }
}

/// A run that crashed.
struct Crash {
    members: Vec<usize>,
    failed: Failed,
}

impl<'a, C: Outside> Batch<'a, C> {
    pub fn open(&self) -> Vec<usize> {
        (0..self.programs.len()).filter(|index| self.results[*index].is_none()).collect()
    }

    /// If the compiler cannot read the user's file, which may be of another version, the programs
    /// stay open.
    pub fn settle(&mut self, all: Vec<usize>, file: Option<&File>) -> Result<(), BackendError> {
        // What a batch shows of a program must show again when that is compiled alone.
        let mut has_mingler = false;
        let (alone, rest): (Vec<usize>, _) = all.iter().partition(|index| {
            let module = self.programs[**index].module;
            let mingles = file.is_none() && self.compiler.mingles(module);
            self.compiler.history().has_failed(module)
                || mingles && std::mem::replace(&mut has_mingler, true)
        });
        let mut groups: Vec<Group> = alone.chunks(1).chain([&rest[..]]).map(Group::from).collect();
        let (mut got_through, mut crashed) = (Vec::new(), Vec::new());
        while let Some(Group { members, crashes }) = groups.pop().or_else(|| take(&mut got_through))
        {
            if members.is_empty() {
                continue;
            }
            let (text, size) = self.text(&members, file);
            let failed = match attempt(self.compiler, &text.contents, size)? {
                Ok(made) => {
                    self.accept(&text, &members, made);
                    continue;
                }
                Err(failed) => failed,
            };
            if file.is_some() && matches!(failed.complaint, Complaint::Unreadable(_)) {
                continue;
            }
            let named = complaint::culprit(&failed.finished.messages).and_then(|name| {
                (0..members.len()).find(|position| text.functions(*position).any(|it| it == name))
            });
            let is_alone = members.len() == 1;
            if let Some(position) = if is_alone { Some(0) } else { named } {
                got_through.extend(&members[..position]);
                groups.push(members[position + 1..].into());
                let is_certain = match failed.is_crash() {
                    true if failed.finished.was_killed() => crashes + 1 >= KILLS,
                    true => crashes > 0,
                    false => is_alone || self.compiler.is_conclusive(&failed.finished),
                };
                if is_certain {
                    self.reject(members[position], failed)?;
                    continue;
                }
                let crashes = crashes + usize::from(failed.is_crash());
                groups.push(Group { members: vec![members[position]], crashes });
            } else {
                groups.extend(halves(&members).map(Group::from));
            }
            crashed.extend(failed.is_crash().then_some(Crash { members, failed }));
        }
        self.explain(crashed, file)
    }

    fn text<'f>(&self, members: &[usize], file: Option<&'f File>) -> (Text<'f>, Size)
    where
        'a: 'f,
    {
        let modules: Vec<&Module> = members.iter().map(|it| self.programs[*it].module).collect();
        (Text::new(&modules, file, self.compiler.dialect()), Size::of(&modules))
    }

    /// Deals with the crashes that were not laid on a program.
    fn explain(
        &mut self,
        mut crashed: Vec<Crash>,
        file: Option<&File>,
    ) -> Result<(), BackendError> {
        // Repeats are slow, so only the smallest group gets them.
        crashed.sort_by_key(|crash| crash.members.len());
        let mut may_repeat = true;
        for Crash { members, failed } in crashed {
            let shows_it = |index: &usize| match (&self.results[*index], &failed.complaint) {
                (Some(Compiled::Failed(own)), Complaint::Failure(seen)) => {
                    !failed.finished.was_killed() || own.signature == seen.signature
                }
                _ => false,
            };
            if members.iter().any(shows_it) {
                continue;
            }
            if !failed.finished.was_killed()
                && std::mem::take(&mut may_repeat)
                && let Some((index, failed)) = self.find_intermittent(&members, file)?
            {
                self.reject(index, failed)?;
                continue;
            }
            self.compiler.history().add_incident(Incident {
                config: self.compiler.config().to_owned(),
                what: failed.describe(),
                input: self.text(&members, file).0.contents,
            });
        }
        Ok(())
    }

    /// The member on which the compiler crashes in some runs, if it does.
    fn find_intermittent(
        &self,
        members: &[usize],
        file: Option<&File>,
    ) -> Result<Option<(usize, Failed)>, BackendError> {
        let (text, size) = self.text(members, file);
        let mut crashes = 0;
        for run in 1..=REPEATS {
            match attempt(self.compiler, &text.contents, size)? {
                Err(failed) if failed.is_crash() && !failed.finished.was_killed() => {
                    if let [index] = members {
                        return Ok(Some((*index, failed)));
                    }
                    crashes += 1;
                }
                _ => {}
            }
            if crashes == STEADY && run == STEADY {
                break;
            }
            if (1..run).contains(&crashes) {
                let mut found = halves(members).map(|half| self.find_intermittent(half, file));
                return found.find_map(Result::transpose).transpose();
            }
        }
        Ok(None)
    }

    fn reject(&mut self, index: usize, failed: Failed) -> Result<(), BackendError> {
        // A compiler that got as far as a pass has started well.
        if failed.is_crash() && complaint::running_pass(&failed.finished.messages).is_none() {
            ensure_works(self.compiler)?;
        }
        let module = self.programs[index].module;
        self.compiler.history().add_failure(module);
        let ignored = complaint::ignored_processor(&failed.finished.messages, module);
        self.results[index] = Some(match failed.complaint {
            Complaint::Failure(failure) => Compiled::Failed(failure),
            Complaint::Unsupported(reason) => Compiled::Unsupported(ignored.unwrap_or(reason)),
            Complaint::Unreadable(what) => {
                Compiled::Unsupported(format!("the compiler cannot read it: {what}"))
            }
        });
        Ok(())
    }

    fn accept(&mut self, text: &Text, members: &[usize], made: Made) {
        let target = self.compiler.target();
        for (position, index) in members.iter().enumerate() {
            let functions: Vec<_> = text.functions(position).collect();
            let excuse = complaint::ignored_processor(&made.messages, self.programs[*index].module)
                .or_else(|| self.compiler.passed_over(&made.messages, &functions));
            self.results[*index] = Some(match (excuse, &made.code) {
                (Some(reason), _) => Compiled::Unsupported(reason),
                (None, Some(whole)) => runnable(text.extract(position, whole), target),
                (None, None) => Compiled::Verified,
            });
        }
    }
}

impl Failed {
    pub(super) fn is_crash(&self) -> bool {
        matches!(&self.complaint, Complaint::Failure(it) if it.kind == CompileFailureKind::Crash)
    }
}

fn halves(members: &[usize]) -> impl Iterator<Item = &[usize]> {
    members.chunks(members.len().div_ceil(2))
}

fn take(members: &mut Vec<usize>) -> Option<Group> {
    (!members.is_empty()).then(|| Group { members: std::mem::take(members), crashes: 0 })
}
