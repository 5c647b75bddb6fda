//! The example kernels, which tests, seals and benchmarks share.

use bstr::ByteSlice;

use crate::plan::{Call, Plan};

/// A file of `examples/kernels`.
#[derive(Clone, Copy)]
pub struct Kernel {
    /// Its name, without the extension.
    pub name: &'static str,
    /// Its text.
    pub text: &'static str,
}

macro_rules! kernels {
    ($($name:literal)*) => {
        /// Every kernel.
        pub const KERNELS: &[Kernel] =
            &[$(Kernel { name: $name, text: include_str!(concat!("../../../examples/kernels/", $name, ".plan")) }),*];
    };
}

kernels! {
    "crc32" "digits" "edit_distance" "fibonacci" "gate_b" "gcd" "heapsort" "interpreter" "mandelbrot" "matmul" "queens"
    "search" "sieve"
}

/// The kernel with this name, which must exist.
pub fn named(name: &str) -> Kernel {
    *KERNELS.iter().find(|kernel| kernel.name == name).expect("there is such a kernel")
}

/// What follows `# KEY: ` on each line that starts so.
pub(super) fn remarks<'a>(file: &'a [u8], key: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = crate::without_byte_order_mark(file).lines();
    lines
        .filter_map(move |line| line.to_str().ok()?.strip_prefix("# ")?.strip_prefix(key)?.strip_prefix(':'))
        .map(str::trim)
}

impl Kernel {
    /// The plan.
    pub fn plan(self) -> Plan {
        Plan::parse(self.text).expect("the kernels are valid")
    }

    /// The words of its remark `key`: `arguments` for a short run, or `benchmark` for a long one.
    pub fn arguments(self, key: &'static str) -> Vec<&'static str> {
        remarks(self.text.as_bytes(), key).flat_map(str::split_whitespace).collect()
    }

    /// A call with those [`arguments`](Self::arguments).
    pub fn call(self, plan: &Plan, key: &'static str) -> Call {
        Call::parse(plan, None, &self.arguments(key)).expect("the kernels' arguments are valid")
    }
}
