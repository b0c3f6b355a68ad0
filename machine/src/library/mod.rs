//! The run-time library that compiled code calls: compiler-rt's helpers, libm, `mem*` and libatomic.
//!
//! It shares no arithmetic with the interpreter, and allocates nothing once its table is built.

mod atomic;
mod float;
mod integer;

use std::sync::LazyLock;

use phidiff_ir::Type;
use rustc_hash::FxHashMap;

use crate::exec::{Cause, Fault, GuestMemory};

/// The most parameters that a routine has.
pub const MAX_PARAMS: usize = 4;

/// The bits of each argument, zero above its width.
pub type Args = [u128; MAX_PARAMS];

type Implementation = Box<dyn Fn(Args, &GuestMemory) -> Result<u128, Fault> + Send + Sync>;

pub struct LibraryFunction {
    pub name: String,
    /// Those that the routine reads. A memory order, which comes last, is left out.
    pub params: Vec<Type>,
    pub result: Option<Type>,
    pub kind: FunctionKind,
    pub body: Implementation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Ordinary,
    /// Stands for a locked instruction, and so is a barrier.
    Atomic,
    /// Preserves every register.
    StackProbe,
}

#[derive(Default)]
pub struct Library {
    routines: Vec<LibraryFunction>,
    by_name: FxHashMap<String, usize>,
}

pub static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library::default();
    integer::add_to(&mut library);
    float::add_to(&mut library);
    atomic::add_to(&mut library);
    library.add_memory_routines();
    library
});

impl Library {
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, index: usize) -> Option<&LibraryFunction> {
        self.routines.get(index)
    }

    fn add(
        &mut self,
        name: impl Into<String>,
        (params, result): (&[Type], Option<Type>),
        kind: FunctionKind,
        body: impl Fn(Args, &GuestMemory) -> Result<u128, Fault> + Send + Sync + 'static,
    ) {
        let (name, params) = (name.into(), params.to_vec());
        self.by_name.insert(name.clone(), self.routines.len());
        self.routines.push(LibraryFunction { name, params, result, kind, body: Box::new(body) });
    }

    /// Adds a routine that only computes.
    fn add_pure(
        &mut self,
        name: impl Into<String>,
        params: &[Type],
        result: Type,
        body: impl Fn(Args) -> u128 + Send + Sync + 'static,
    ) {
        self.add(name, (params, Some(result)), FunctionKind::Ordinary, move |args, _| {
            Ok(body(args))
        });
    }

    fn add_memory_routines(&mut self) {
        const PTR: Type = Type::PTR;
        for (name, may_overlap) in [("memcpy", false), ("memmove", true)] {
            self.add(name, (&[PTR; 3], Some(PTR)), FunctionKind::Ordinary, move |args, memory| {
                let [to, from, size, _] = args.map(|arg| arg as u64);
                memory.copy(to, from, size)?;
                // LLVM requires of `memcpy` that it can copy a range onto itself.
                let overlaps = (1..size).contains(&to.abs_diff(from));
                if overlaps && !may_overlap { Err(Cause::Overlap.into()) } else { Ok(args[0]) }
            });
        }
        self.add(
            "memset",
            (&[PTR, Type::I8, PTR], Some(PTR)),
            FunctionKind::Ordinary,
            |args, memory| {
                memory.fill(args[0] as u64, args[1] as u8, args[2] as u64).map(|()| args[0])
            },
        );
        // The stack grows on any touch, so there is nothing to probe.
        for name in ["__probestack", "__cranelift_probestack", "__rust_probestack"] {
            self.add(name, (&[], None), FunctionKind::StackProbe, |_, _| Ok(0));
        }
        for name in ["__stack_chk_fail", "__stack_chk_fail_local"] {
            self.add(name, (&[], None), FunctionKind::Ordinary, |_, _| {
                Err(Cause::SmashedStack.into())
            });
        }
    }
}

/// The integer types, with the letters that compiler-rt's names give them.
const INTEGER_MODES: [(u16, &str); 3] = [(32, "si"), (64, "di"), (128, "ti")];

/// Reads `bits` bits as a signed number.
fn signed(value: u128, bits: u16) -> i128 {
    let sign = 1 << (bits - 1);
    (value ^ sign).wrapping_sub(sign) as i128
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn the_interpreter_knows_exactly_the_librarys_names() {
        let served: BTreeSet<_> = super::LIBRARY.by_name.keys().cloned().collect();
        let listed: BTreeSet<_> = phidiff_oracle::library_functions().collect();
        assert_eq!(served.symmetric_difference(&listed).collect::<Vec<_>>(), [""; 0]);
    }
}
