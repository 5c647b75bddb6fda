//! Writes down a run as each profiler would.

use std::fmt::Write;

use super::run::Run;

/// Cuts `branches` into stacks of at most `depth`, each with the newest first. Each starts with the
/// branch that the last one ended with, so that every run between two branches is in exactly one.
pub fn branch_stacks(branches: &[[u64; 2]], depth: usize) -> impl Iterator<Item = Vec<[u64; 2]>> {
    let starts = (0..branches.len().saturating_sub(1)).step_by(depth - 1);
    starts.map(move |start| branches[start..].iter().take(depth).rev().copied().collect())
}

impl Run {
    /// As `perf script -F brstack` prints it.
    pub fn to_perf_script(&self, depth: usize) -> String {
        let line = |stack: Vec<[u64; 2]>| {
            stack.iter().map(|[from, to]| format!(" {from:#x}/{to:#x}/P/-/-/0/ ")).collect::<String>() + "\n"
        };
        branch_stacks(&self.branches, depth).map(line).collect()
    }

    /// As callgrind writes it for the file `app`, with positions relative to the last.
    pub fn to_callgrind(&self) -> String {
        let mut text = String::from(
            "# callgrind format\npositions: instr line\nevents: Ir\n\nob=(1) /bin/app\nfn=(1) main\n",
        );
        let mut last = 0;
        for (&address, count) in &self.executions {
            _ = writeln!(text, "+{} 0 {count}", address - std::mem::replace(&mut last, address));
            for (&[_, target], taken) in self.jumps.range([address, 0]..=[address, u64::MAX]) {
                _ = writeln!(text, "jcnd={taken}/{count} {:+} *\n* *", target.wrapping_sub(address) as i64);
            }
        }
        text + &format!("jump=0 * *\n* *\n\ntotals: {}\n", self.executions.values().sum::<u64>())
    }
}

/// Builds a `perf.data` of one event, whose samples have a process, a time and a branch stack.
#[derive(Default)]
pub struct PerfFile {
    records: Vec<u8>,
    build_ids: Vec<u8>,
}

fn record(kind: u32, misc: u16, words: &[u64], text: &[u8], after: &[u64]) -> Vec<u8> {
    let bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let padding = vec![0; if text.is_empty() { 0 } else { 8 - text.len() % 8 }];
    let body = [&bytes(words), text, &padding, &bytes(after)].concat();
    [&kind.to_le_bytes()[..], &misc.to_le_bytes(), &(8 + body.len() as u16).to_le_bytes(), &body].concat()
}

fn both(low: i32, high: i32) -> u64 {
    u64::from(low as u32) | u64::from(high as u32) << 32
}

impl PerfFile {
    /// `process` maps `length` bytes of `path`, from `offset`, at `start`.
    pub fn map(
        &mut self,
        time: u64,
        process: i32,
        [start, length, offset]: [u64; 3],
        path: &str,
    ) -> &mut Self {
        let (ids, readable_and_executable) = (both(process, process), 5);
        let words = [ids, start, length, offset, 0, 0, 0, readable_and_executable];
        self.records.extend(record(10, 2, &words, path.as_bytes(), &[ids, time]));
        self
    }

    /// `parent` starts `child`.
    pub fn fork(&mut self, time: u64, parent: i32, child: i32) -> &mut Self {
        let ids = both(child, parent);
        self.records.extend(record(7, 0, &[ids, ids, time], &[], &[both(child, child), time]));
        self
    }

    /// `stack` has the newest branch first.
    pub fn sample(&mut self, time: u64, process: i32, stack: &[[u64; 2]]) -> &mut Self {
        let entries: Vec<u64> = stack.iter().flat_map(|&[from, to]| [from, to, 0]).collect();
        let address = stack.first().map_or(0, |newest| newest[1]);
        self.records.extend(record(
            9,
            2,
            &[address, both(process, process), time, stack.len() as u64],
            &[],
            &entries,
        ));
        self
    }

    /// Marks that every processor's buffer has been emptied once more.
    pub fn end_round(&mut self) -> &mut Self {
        self.records.extend(record(68, 0, &[], &[], &[]));
        self
    }

    /// Lists the build id of `path`.
    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let mut entry = [&(-1i32).to_le_bytes(), id].concat();
        entry.resize(28, 0);
        self.build_ids.extend(record(67, 2, &[], &[&entry, path.as_bytes()].concat(), &[]));
        self
    }

    /// Compresses the records so far as `perf record -z` does, in pieces that cut across them.
    pub fn compress(&mut self) -> &mut Self {
        let mut stored = Vec::with_capacity(zstd_safe::compress_bound(self.records.len()));
        zstd_safe::compress(&mut stored, &self.records, 1).expect("there is room");
        let piece = |bytes: &[u8]| {
            [&81u32.to_le_bytes()[..], &[0; 2], &(8 + bytes.len() as u16).to_le_bytes(), bytes].concat()
        };
        self.records = stored.chunks(100).flat_map(piece).collect();
        self
    }

    fn attributes() -> [u64; 16] {
        let (size, ip_tid_time_and_stack, sample_id_all, any_branch) = (128 << 32, 0x807, 1 << 18, 8);
        [size, 0, 1, ip_tid_time_and_stack, 0, sample_id_all, 0, 0, 0, any_branch, 0, 0, 0, 0, 0, 0]
    }

    /// As `perf record -o FILE` writes it.
    pub fn to_file(&self) -> Vec<u8> {
        let (data, size) = (104 + 144, self.records.len() as u64);
        let header = [104, 144, 104, 144, data, size, 0, 0, 1 << 2, 0, 0, 0];
        let head = header.into_iter().chain(Self::attributes()).chain([0, 0]).flat_map(u64::to_le_bytes);
        let table = [data + size + 16, self.build_ids.len() as u64].into_iter().flat_map(u64::to_le_bytes);
        [b"PERFILE2".to_vec(), head.collect(), self.records.clone(), table.collect(), self.build_ids.clone()]
            .concat()
    }

    /// As `perf record -o -` writes it.
    pub fn to_pipe(&self) -> Vec<u8> {
        [
            b"PERFILE2",
            &16u64.to_le_bytes(),
            &record(64, 0, &Self::attributes(), &[], &[1])[..],
            &self.build_ids,
            &self.records,
        ]
        .concat()
    }
}
