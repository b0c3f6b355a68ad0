//! Passes control from the worker to guest code and back, with every register.
//!
//! `iretq` enters the guest, since it loads the stack pointer, the flags, the address and the mode
//! at once. Each exit calls a common tail, which leaves 32-bit mode if need be and jumps to `leave`.

use std::arch::{asm, naked_asm};
use std::mem::offset_of;

use crate::address_space::{EXIT_STRIDE, EXITS};
use crate::exec::harness::noise::Noise;

use crate::exec::harness::registers::{Registers, low_bits};
use crate::exec::{Fault, GuestMemory};
use crate::targets::Isa;
use crate::targets::x86::{DEFAULT_MXCSR, DEFAULT_X87_CONTROL, X86_FIXED_FLAGS, X87, x86_modes};

/// Linux's segment selectors for user code and data.
const CODE_32: u16 = 0x23;
pub const CODE_64: u16 = 0x33;
const DATA_SEGMENT: u16 = 0x2b;

/// The `xsave` components of x87, SSE, AVX and AVX-512.
const COMPONENTS: u32 = 0xe7;

const CALL_SIZE: u64 = 5;

/// The layout that `fxsave` writes, and that `xrstor` starts with.
#[repr(C, align(64))]
struct FloatState {
    control: u16,
    status: u16,
    in_use: u8,
    _last_instruction: [u8; 19],
    mxcsr: u32,
    _mxcsr_mask: u32,
    x87: [u128; 8],
    xmm: [u128; 16],
    _reserved: [u8; 96],
}

#[repr(C, align(64))]
struct Switch {
    on_entry: FloatState,
    /// The `xsave` header: which components `xrstor` is to read.
    components: [u64; 8],
    /// The upper parts of the vector registers, and the mask registers. They hold fixed noise.
    wide_state: [u8; 2176],
    on_exit: FloatState,
    ints: [u64; 16],
    pc: u64,
    code_segment: u64,
    flags: u64,
    host_stack: u64,
}

// SAFETY: every field is made of integers.
static mut SWITCH: Switch = unsafe { std::mem::zeroed() };

/// Lends out the switch between two runs of the guest.
fn with_switch<T>(action: impl FnOnce(&mut Switch) -> T) -> T {
    let switch = &raw mut SWITCH;
    // SAFETY: only a worker comes here. It has one thread, and neither its signal handler nor any
    // `action` touches the switch.
    action(unsafe { &mut *switch })
}

pub fn prepare() {
    // SAFETY: `Native::new` has seen that the processor has `xsave`. 64-bit code ignores the data
    // segments, which 32-bit code needs.
    let enabled = unsafe {
        asm!("mov ds, {0:x}", "mov es, {0:x}", in(reg) DATA_SEGMENT, options(nomem, nostack));
        std::arch::x86_64::_xgetbv(0)
    };
    with_switch(|switch| {
        switch.on_entry.control = DEFAULT_X87_CONTROL;
        switch.on_entry.mxcsr = DEFAULT_MXCSR;
        switch.components[0] = enabled & u64::from(COMPONENTS);
        let size = switch.wide_state.len();
        switch.wide_state.copy_from_slice(&Noise::default().bytes(0)[..size]);
    });
}

/// Fills the exits' pages. The last 32 bytes hold the tail.
pub fn write_exits(isa: &Isa, pages: &mut [u8]) {
    let (exits, tail) = pages.split_at_mut(pages.len() - 32);
    let tail_address = EXITS.start + exits.len() as u64;
    let addresses = EXITS.step_by(EXIT_STRIDE as usize);
    for (exit, address) in exits.as_chunks_mut().0.iter_mut().zip(addresses) {
        // call tail; int3; int3; int3
        *exit = (0xcc_cccc << 40 | (tail_address - address - CALL_SIZE) << 8 | 0xe8).to_le_bytes();
    }
    let (far_jump, jump) = tail.split_at_mut(8);
    far_jump.fill(0x90);
    if isa.word_bits() == 32 {
        // jmp CODE_64:next
        let instruction = u64::from(CODE_64) << 40 | (tail_address + 8) << 8 | 0xea;
        far_jump.copy_from_slice(&instruction.to_le_bytes());
    }
    // jmp [rip]
    jump[..6].copy_from_slice(&[0xff, 0x25, 0, 0, 0, 0]);
    jump[6..14].copy_from_slice(&leave_address().to_le_bytes());
}

/// Where to send a guest that is to be stopped.
pub fn leave_address() -> u64 {
    (leave as *const ()).addr() as u64
}

/// Runs the guest until it is sent to `leave`.
///
/// # Safety
/// The guest can do anything that the process can.
pub unsafe fn run(isa: &Isa, registers: &mut Registers) {
    let count = usize::from(isa.vectors.0);
    with_switch(|switch| {
        switch.on_entry.xmm[..count].copy_from_slice(&registers.vectors[..count]);
        switch.on_entry.status = registers.x87.status();
        switch.on_entry.in_use = if registers.x87.depth == 0 { 0 } else { 0x80 };
        switch.on_entry.x87[0] = registers.x87.top;
        switch.ints[..count].copy_from_slice(&registers.ints[..count]);
        switch.ints[usize::from(isa.stack_pointer)] &= low_bits(isa.word_bits());
        switch.pc = registers.pc;
        switch.flags = registers.flags | X86_FIXED_FLAGS;
        switch.code_segment = if isa.word_bits() == 32 { CODE_32 } else { CODE_64 }.into();
    });
    // SAFETY: the caller accepts what the guest does, and `leave` restores what a callee must.
    unsafe { enter() };
    with_switch(|Switch { on_exit, ints, flags, .. }| {
        registers.vectors[..count].copy_from_slice(&on_exit.xmm[..count]);
        registers.ints[..count].copy_from_slice(&ints[..count]);
        registers.x87 = X87::observed(on_exit.status, on_exit.in_use, on_exit.x87[0]);
        registers.modes = x86_modes(on_exit.control, on_exit.mxcsr, *flags);
    });
}

/// Undoes an exit's call, whose return address tells which exit it was.
pub fn unwind_exit(
    isa: &Isa,
    memory: &GuestMemory,
    registers: &mut Registers,
) -> Result<(), Fault> {
    let stack_pointer = &mut registers.ints[usize::from(isa.stack_pointer)];
    let pushed =
        memory.load(*stack_pointer & low_bits(isa.word_bits()), isa.pushed_bytes() as usize)?;
    *stack_pointer = stack_pointer.wrapping_add(isa.pushed_bytes().into());
    registers.pc = (pushed as u64).wrapping_sub(CALL_SIZE);
    Ok(())
}

#[unsafe(naked)]
unsafe extern "sysv64" fn enter() {
    naked_asm!(
        ".irp saved, rbx, rbp, r12, r13, r14, r15",
        "push \\saved",
        ".endr",
        "lea rdi, [rip + {switch}]",
        "mov [rdi + {host_stack}], rsp",
        "mov eax, {components}",
        "xor edx, edx",
        "xrstor64 [rdi]",
        "push {data_segment}",
        "push qword ptr [rdi + {ints} + 8 * 4]",
        "push qword ptr [rdi + {flags}]",
        "push qword ptr [rdi + {code_segment}]",
        "push qword ptr [rdi + {pc}]",
        "mov rax, [rdi + {ints}]",
        "mov rcx, [rdi + {ints} + 8 * 1]",
        "mov rdx, [rdi + {ints} + 8 * 2]",
        "mov rbx, [rdi + {ints} + 8 * 3]",
        "mov rbp, [rdi + {ints} + 8 * 5]",
        "mov rsi, [rdi + {ints} + 8 * 6]",
        ".irp number, 8, 9, 10, 11, 12, 13, 14, 15",
        "mov r\\number, [rdi + {ints} + 8 * \\number]",
        ".endr",
        "mov rdi, [rdi + {ints} + 8 * 7]",
        "iretq",
        switch = sym SWITCH,
        host_stack = const offset_of!(Switch, host_stack),
        ints = const offset_of!(Switch, ints),
        flags = const offset_of!(Switch, flags),
        code_segment = const offset_of!(Switch, code_segment),
        pc = const offset_of!(Switch, pc),
        components = const COMPONENTS,
        data_segment = const DATA_SEGMENT,
    )
}

/// Returns from `enter`.
#[unsafe(naked)]
unsafe extern "sysv64" fn leave() {
    naked_asm!(
        "mov [rip + {switch} + {ints} + 8 * 7], rdi",
        "lea rdi, [rip + {switch}]",
        "mov [rdi + {ints}], rax",
        "mov [rdi + {ints} + 8 * 1], rcx",
        "mov [rdi + {ints} + 8 * 2], rdx",
        "mov [rdi + {ints} + 8 * 3], rbx",
        "mov [rdi + {ints} + 8 * 4], rsp",
        "mov [rdi + {ints} + 8 * 5], rbp",
        "mov [rdi + {ints} + 8 * 6], rsi",
        ".irp number, 8, 9, 10, 11, 12, 13, 14, 15",
        "mov [rdi + {ints} + 8 * \\number], r\\number",
        ".endr",
        "mov rsp, [rdi + {host_stack}]",
        "pushfq",
        "pop qword ptr [rdi + {flags}]",
        "cld",
        "fxsave64 [rdi + {on_exit}]",
        "ldmxcsr [rdi + {default_mxcsr}]",
        ".irp saved, r15, r14, r13, r12, rbp, rbx",
        "pop \\saved",
        ".endr",
        "ret",
        switch = sym SWITCH,
        host_stack = const offset_of!(Switch, host_stack),
        ints = const offset_of!(Switch, ints),
        flags = const offset_of!(Switch, flags),
        on_exit = const offset_of!(Switch, on_exit),
        default_mxcsr = const offset_of!(Switch, on_entry.mxcsr),
    )
}
