//! Chooses Cranelift. This is apart from `cranelift/`, so that a build without Cranelift still reads
//! the cases and campaigns that name it.

use phidiff_ir::Target;
use phidiff_machine::ExecKind;

use crate::adapter::{Adapter, Profile};
use crate::{Backend, BackendError};

/// An architecture for which Cranelift is tested. It prints as Cranelift names it.
#[derive(Clone, Copy, strum::Display)]
pub enum Architecture {
    #[strum(to_string = "x86_64")]
    X86_64,
    #[strum(to_string = "aarch64")]
    Aarch64,
    #[strum(to_string = "riscv64")]
    Riscv64,
}

impl Architecture {
    pub fn of(target: Target) -> Option<Self> {
        match target {
            Target::X86_64 => Some(Self::X86_64),
            Target::Aarch64 => Some(Self::Aarch64),
            Target::Riscv64 => Some(Self::Riscv64),
            Target::X86_32 | Target::Amdgcn => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CraneliftSettings {}

impl Adapter for CraneliftSettings {
    const PROFILE: Profile =
        Profile { has_target: |target| Architecture::of(target).is_some(), ..Profile::ANY_TARGET };

    #[cfg(feature = "cranelift")]
    fn open(&self, target: Target, exec: ExecKind) -> Result<Box<dyn Backend>, BackendError> {
        if !(Self::PROFILE.has_target)(target) {
            return Err(BackendError(format!(
                "Cranelift has x86-64, aarch64 and riscv64, not {target}"
            )));
        }
        Ok(Box::new(crate::cranelift::Cranelift { target, exec }))
    }

    #[cfg(not(feature = "cranelift"))]
    fn open(&self, _: Target, _: ExecKind) -> Result<Box<dyn Backend>, BackendError> {
        Err(BackendError("this phidiff was built without Cranelift".to_owned()))
    }
}
