//! Atomic operations by call: libatomic's, the older `__sync` family, and aarch64's outlined ones.

use phidiff_ir::Type;

use super::{Args, FunctionKind, Library, signed};
use crate::exec::{Fault, GuestMemory};

const PTR: Type = Type::PTR;

/// Gives a cell's new value from its old one, the operand and their width.
type Update = fn(u128, u128, u16) -> u128;

const EXCHANGE: Update = |_, operand, _| operand;
const ADD: Update = |old, operand, _| old.wrapping_add(operand);
const OR: Update = |old, operand, _| old | operand;
const XOR: Update = |old, operand, _| old ^ operand;

const FETCH_UPDATES: [(&str, Update); 10] = [
    ("add", ADD),
    ("sub", |old, operand, _| old.wrapping_sub(operand)),
    ("and", |old, operand, _| old & operand),
    ("nand", |old, operand, _| !(old & operand)),
    ("or", OR),
    ("xor", XOR),
    ("umax", |old, operand, _| old.max(operand)),
    ("umin", |old, operand, _| old.min(operand)),
    ("max", |old, operand, bits| signed(old, bits).max(signed(operand, bits)) as u128),
    ("min", |old, operand, bits| signed(old, bits).min(signed(operand, bits)) as u128),
];

const OUTLINED_UPDATES: [(&str, Update); 5] = [
    ("swp", EXCHANGE),
    ("ldadd", ADD),
    ("ldset", OR),
    ("ldeor", XOR),
    ("ldclr", |old, operand, _| old & !operand),
];

pub fn add_to(library: &mut Library) {
    for size in [1, 2, 4, 8, 16] {
        let mut routines = OfSize { library, size, ty: Type::int(size as u16 * 8) };
        routines.add_libatomic();
        routines.add_sync();
        routines.add_outlined();
    }
    add_unsized(library);
    library.add("__sync_synchronize", (&[], None), FunctionKind::Atomic, |_, _| Ok(0));
}

/// Adds the routines for cells of one size.
struct OfSize<'a> {
    library: &'a mut Library,
    size: usize,
    ty: Type,
}

impl OfSize<'_> {
    fn add_libatomic(&mut self) {
        let Self { size, ty, .. } = *self;
        let name = |operation: &str| format!("__atomic_{operation}_{size}");
        self.library.add(
            name("load"),
            (&[PTR], Some(ty)),
            FunctionKind::Atomic,
            move |args, memory| memory.load(args[0] as u64, size),
        );
        self.library.add(
            name("store"),
            (&[PTR, ty], None),
            FunctionKind::Atomic,
            move |args, memory| memory.store(args[0] as u64, size, args[1]).map(|()| 0),
        );
        self.add_update(name("exchange"), 0, EXCHANGE);
        for (operation, update) in FETCH_UPDATES {
            self.add_update(name(&format!("fetch_{operation}")), 0, update);
        }
        let signature = (&[PTR, PTR, ty][..], Some(Type::I8));
        self.library.add(
            name("compare_exchange"),
            signature,
            FunctionKind::Atomic,
            move |args, memory| compare_exchange(memory, size, args[0], args[1], args[2]),
        );
    }

    fn add_sync(&mut self) {
        let size = self.size;
        self.add_update(format!("__sync_lock_test_and_set_{size}"), 0, EXCHANGE);
        for (operation, update) in FETCH_UPDATES {
            self.add_update(format!("__sync_fetch_and_{operation}_{size}"), 0, update);
        }
        self.add_compare_and_swap(format!("__sync_val_compare_and_swap_{size}"), 0);
    }

    fn add_outlined(&mut self) {
        let size = self.size;
        for order in ["relax", "acq", "rel", "acq_rel"] {
            for (operation, update) in OUTLINED_UPDATES {
                self.add_update(format!("__aarch64_{operation}{size}_{order}"), 1, update);
            }
            self.add_compare_and_swap(format!("__aarch64_cas{size}_{order}"), 2);
        }
    }

    fn add_update(&mut self, name: String, pointer_at: usize, update: Update) {
        let bits = self.size as u16 * 8;
        self.add_fetch(name, 2, pointer_at, move |old, [operand, ..]| update(old, operand, bits));
    }

    fn add_compare_and_swap(&mut self, name: String, pointer_at: usize) {
        let swap = |old, [expected, new, ..]: Args| if old == expected { new } else { old };
        self.add_fetch(name, 3, pointer_at, swap);
    }

    /// Adds a routine that returns a cell's old value, and stores what `new` makes of that and of
    /// the arguments other than the cell's address.
    fn add_fetch(
        &mut self,
        name: String,
        arity: usize,
        pointer_at: usize,
        new: impl Fn(u128, Args) -> u128 + Send + Sync + 'static,
    ) {
        let size = self.size;
        let mut params = vec![self.ty; arity];
        params[pointer_at] = PTR;
        self.library.add(
            name,
            (&params, Some(self.ty)),
            FunctionKind::Atomic,
            move |mut args, memory| {
                let cell = args[pointer_at] as u64;
                args[pointer_at..].rotate_left(1);
                let old = memory.load(cell, size)?;
                memory.store(cell, size, new(old, args)).map(|()| old)
            },
        );
    }
}

/// The routines that take a size, and values by address, for cells that may be misaligned.
fn add_unsized(library: &mut Library) {
    let size = |args: Args| args[0].min(16) as usize;
    library.add("__atomic_load", (&[PTR; 3], None), FunctionKind::Atomic, |args, memory| {
        memory.copy(args[2] as u64, args[1] as u64, args[0] as u64).map(|()| 0)
    });
    library.add("__atomic_store", (&[PTR; 3], None), FunctionKind::Atomic, |args, memory| {
        memory.copy(args[1] as u64, args[2] as u64, args[0] as u64).map(|()| 0)
    });
    library.add(
        "__atomic_exchange",
        (&[PTR; 4], None),
        FunctionKind::Atomic,
        move |args, memory| {
            let [_, cell, new, result] = args.map(|arg| arg as u64);
            let old = memory.load(cell, size(args))?;
            memory.copy(cell, new, size(args) as u64)?;
            memory.store(result, size(args), old).map(|()| 0)
        },
    );
    let signature = (&[PTR; 4][..], Some(Type::I8));
    library.add(
        "__atomic_compare_exchange",
        signature,
        FunctionKind::Atomic,
        move |args, memory| {
            let new = memory.load(args[3] as u64, size(args))?;
            compare_exchange(memory, size(args), args[1], args[2], new)
        },
    );
}

/// Stores `new` if the cell matches the value at `expected`; otherwise updates that value.
fn compare_exchange(
    memory: &GuestMemory,
    size: usize,
    cell: u128,
    expected: u128,
    new: u128,
) -> Result<u128, Fault> {
    let old = memory.load(cell as u64, size)?;
    if old == memory.load(expected as u64, size)? {
        memory.store(cell as u64, size, new).map(|()| 1)
    } else {
        memory.store(expected as u64, size, old).map(|()| 0)
    }
}
