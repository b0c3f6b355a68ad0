//! Chooses Cranelift. This is apart from `cranelift/`, so that a build without Cranelift still reads
//! the cases and campaigns that name it.

use phidiff_ir::Target;
use phidiff_machine::ExecKind;

use crate::adapter::{Adapter, Profile};
use crate::{Backend, BackendError};

#[derive(Clone, Debug, PartialEq)]
pub struct CraneliftSettings {}

impl Adapter for CraneliftSettings {
    const PROFILE: Profile = Profile {
        has_target: |target| matches!(target, Target::X86_64 | Target::Aarch64 | Target::Riscv64),
        ..Profile::ANY_TARGET
    };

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
