//! Turns the guest's faults, and a timer that outlasts its budget, into returns to the worker, and
//! single-steps a guest that is to get [signals](crate::exec::signals) or to be
//! [traced](super::trace).

use std::ffi::{c_int, c_void};
use std::mem::{self, MaybeUninit};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::{io, ptr};

use super::sandbox::checked;
use super::switch;
use super::trace::Tracer;
use crate::address_space::CODE;
use crate::exec::harness::signals::PendingSignals;
use crate::exec::{Cause, Fault, GuestMemory};
use crate::targets::x86::X86_FIXED_FLAGS;

pub const STACK_SIZE: usize = 128 << 10;

/// The timer counts only the time that the worker computes, so an idle one sleeps undisturbed.
const TICK: libc::timeval = libc::timeval { tv_sec: 0, tv_usec: 4000 };

const HANDLED: [c_int; 7] = {
    use libc::*;
    [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, SIGVTALRM]
};

/// The bit of EFLAGS that raises a debug exception after each instruction.
const TRAP_FLAG: u64 = 1 << 8;

/// Where a signal's context has each integer register.
const INTS: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

const NO_CAUSE: u64 = u64::MAX;

// The worker has one thread, so these are shared only with its own handler.
static MEMORY: AtomicPtr<GuestMemory> = AtomicPtr::new(ptr::null_mut());
static IN_GUEST: AtomicBool = AtomicBool::new(false);
static TICKS_LEFT: AtomicU64 = AtomicU64::new(0);
static CAUSE: AtomicU64 = AtomicU64::new(NO_CAUSE);
static PAGE: AtomicU64 = AtomicU64::new(0);
static PC: AtomicU64 = AtomicU64::new(0);
/// Never contended: the handler takes it only when it has interrupted the guest.
static PENDING: Mutex<Option<PendingSignals>> = Mutex::new(None);
/// Likewise.
static TRACER: Mutex<Option<Tracer>> = Mutex::new(None);

pub fn set_tracer(tracer: Option<Tracer>) {
    *TRACER.lock().expect("a panic ends the worker") = tracer;
}

pub fn with_tracer<T>(action: impl FnOnce(&mut Tracer) -> T) -> T {
    let mut tracer = TRACER.lock().expect("a panic ends the worker");
    action(tracer.as_mut().expect("the worker has set its tracer"))
}

fn with_pending<T>(action: impl FnOnce(&mut PendingSignals) -> T) -> T {
    action(PENDING.lock().expect("a panic ends the worker").get_or_insert_default())
}

pub fn set_pending(signals: PendingSignals) {
    with_pending(|pending| *pending = signals);
}

/// What to add to the flags that the guest resumes with.
pub fn trap_flag() -> u64 {
    let has_signals = with_pending(|pending| !pending.is_empty());
    if has_signals || with_tracer(|tracer| tracer.is_active()) { TRAP_FLAG } else { 0 }
}

/// Handles the guest's signals, blocks all others, and starts the timer.
///
/// # Safety
/// `memory` and `stack` must last as long as the process, which must have one thread.
pub unsafe fn install(memory: &GuestMemory, stack: &mut [MaybeUninit<u8>]) -> io::Result<()> {
    MEMORY.store(ptr::from_ref(memory).cast_mut(), Relaxed);
    let stack =
        libc::stack_t { ss_sp: stack.as_mut_ptr().cast(), ss_flags: 0, ss_size: stack.len() };
    // SAFETY: zeros are a valid `sigaction`, and every pointer leads to a live value of its type.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = (handle as *const ()).addr();
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_RESTART;
        checked(libc::sigfillset(&mut action.sa_mask))?;
        checked(libc::sigaltstack(&stack, ptr::null_mut()))?;
        let mut blocked = action.sa_mask;
        for signal in HANDLED {
            checked(libc::sigaction(signal, &action, ptr::null_mut()))?;
            checked(libc::sigdelset(&mut blocked, signal))?;
        }
        checked(libc::sigprocmask(libc::SIG_SETMASK, &blocked, ptr::null_mut()))?;
        let timer = libc::itimerval { it_interval: TICK, it_value: TICK };
        checked(libc::setitimer(libc::ITIMER_VIRTUAL, &timer, ptr::null_mut()))
    }
}

/// Lets the guest outlast so many ticks from now on.
pub fn allow_ticks(ticks: u64) {
    TICKS_LEFT.store(ticks, Relaxed);
}

/// Runs the guest, and says why and where it was interrupted if it was.
pub fn guarded(run_guest: impl FnOnce()) -> Option<(Fault, u64)> {
    CAUSE.store(NO_CAUSE, Relaxed);
    IN_GUEST.store(true, Relaxed);
    run_guest();
    IN_GUEST.store(false, Relaxed);
    let cause = Cause::from_repr(CAUSE.load(Relaxed))?;
    Some((Fault { cause, page: PAGE.load(Relaxed) }, PC.load(Relaxed)))
}

extern "C" fn handle(signal: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context to a handler with `SA_SIGINFO`.
    let registers = unsafe { &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs };
    let register = |index: c_int| registers[index as usize] as u64;
    let pc = register(libc::REG_RIP);
    let is_stepping = register(libc::REG_EFL) & TRAP_FLAG != 0;
    let fault = match signal {
        // The time that single steps take is not the guest's, and their number is limited.
        libc::SIGVTALRM if is_stepping => None,
        libc::SIGVTALRM => tick(pc),
        // SAFETY: ending the process at once is always sound. The fault is the worker's own.
        _ if !IN_GUEST.load(Relaxed) || CAUSE.load(Relaxed) != NO_CAUSE => unsafe {
            libc::_exit(2)
        },
        libc::SIGTRAP if is_stepping && register(libc::REG_TRAPNO) == 1 => {
            if !step(pc, |number| register(INTS[number])) {
                registers[libc::REG_EFL as usize] &= !TRAP_FLAG as i64;
            }
            None
        }
        libc::SIGSEGV if register(libc::REG_TRAPNO) == 14 => {
            page_fault(register(libc::REG_CR2), register(libc::REG_ERR))
        }
        libc::SIGILL => Some(Cause::Instruction.into()),
        libc::SIGFPE => Some(Cause::Division.into()),
        libc::SIGSYS => Some(Cause::SystemCall.into()),
        _ => Some(Cause::Protection.into()),
    };
    let Some(Fault { cause, page }) = fault else { return };
    CAUSE.store(cause as u64, Relaxed);
    PAGE.store(page, Relaxed);
    PC.store(pc, Relaxed);
    registers[libc::REG_RIP as usize] = switch::leave_address() as i64;
    registers[libc::REG_EFL as usize] = X86_FIXED_FLAGS as i64;
    let segments = &mut registers[libc::REG_CSGSFS as usize];
    *segments = *segments & !0xffff | i64::from(switch::CODE_64);
}

fn tick(pc: u64) -> Option<Fault> {
    // Only the guest's own time counts, and only the guest can be stopped.
    if !CODE.contains(&pc) {
        return None;
    }
    let left = TICKS_LEFT.load(Relaxed);
    TICKS_LEFT.store(left.saturating_sub(1), Relaxed);
    (left == 0).then(|| Cause::Runaway.into())
}

/// Runs between two instructions, and says whether to go on stepping.
fn step(pc: u64, ints: impl Fn(usize) -> u64) -> bool {
    if !CODE.contains(&pc) {
        return false;
    }
    with_pending(|pending| {
        if !pending.is_empty() {
            pending.deliver(guest_memory(), pc, ints(iced_x86::Register::RSP.number()));
        }
    });
    with_tracer(|tracer| tracer.before(guest_memory(), pc, ints));
    trap_flag() != 0
}

/// Only for a handler that has interrupted the guest.
fn guest_memory() -> &'static GuestMemory {
    // SAFETY: `install` has stored a pointer that stays valid, and the guest was running, so none
    // of the memory's methods is.
    unsafe { &*MEMORY.load(Relaxed) }
}

/// `None` if the stack has grown, so that the access can be tried again.
fn page_fault(address: u64, error_code: u64) -> Option<Fault> {
    const WRITE: u64 = 1 << 1;
    const FETCH: u64 = 1 << 4;
    let cause = match error_code {
        _ if error_code & FETCH != 0 => Cause::Fetch,
        _ if guest_memory().first_protected(address, 1).is_some() => Cause::Write,
        _ if guest_memory().is_open(address) => return None,
        _ if error_code & WRITE != 0 => Cause::Write,
        _ => Cause::Read,
    };
    Some(Fault::at(cause, address))
}
