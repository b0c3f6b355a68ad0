//! Keeps unicorn from asking, after every load and store, whether a hook has told it to stop.
//!
//! Each check is a call that spills all guest registers, and they make up nearly half the cost of
//! translation. The harness needs none: a bad access leaves at once, and any other stop can wait
//! for the check at the start of the next block.
//!
//! unicorn has a switch for this, `no_exit_request` in `uc_priv.h`, which it sets only for 32-bit
//! ARM and does not export. It is touched only in the one version whose layout is known, and only
//! if the field after it, `init_done`, is seen to behave.

use unicorn_engine::uc_error;

use super::{LEAST_VERSION, Uc, version};

const NO_EXIT_REQUEST: usize = 2034;
const INIT_DONE: usize = NO_EXIT_REQUEST + 1;

/// Runs `initialise`, which must be the first thing to need the whole engine. Says whether the
/// checks are now off; if not, the engine is only slower.
pub fn initialise_without(
    unicorn: &mut Uc,
    initialise: impl FnOnce(&mut Uc) -> Result<(), uc_error>,
) -> Result<bool, uc_error> {
    if version() != LEAST_VERSION || !cfg!(target_pointer_width = "64") {
        return initialise(unicorn).map(|()| false);
    }
    let engine = unicorn.get_handle().cast::<u8>();
    // SAFETY: the engine's state is some 14 KiB, allocated zeroed, and no other thread has it.
    let flags = || unsafe { [NO_EXIT_REQUEST, INIT_DONE].map(|at| engine.add(at).read()) };
    let before = flags();
    initialise(unicorn)?;
    let is_found = (before, flags()) == ([0, 0], [0, 1]);
    if is_found {
        // SAFETY: the byte is that `bool`, and nothing has been translated yet.
        unsafe { engine.add(NO_EXIT_REQUEST).write(1) };
    }
    Ok(is_found)
}

#[cfg(test)]
mod tests {
    use unicorn_engine::{Arch, Mode, TlbType, Unicorn};

    #[test]
    fn the_locked_version_has_the_switch_where_it_is_expected() {
        let mut unicorn = Unicorn::new(Arch::X86, Mode::MODE_32).unwrap();
        let found = super::initialise_without(&mut unicorn, |it| it.ctl_set_tlb_type(TlbType::CPU));
        assert_eq!(found, Ok(true));
    }
}
