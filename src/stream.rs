//! Renders on all threads and writes in order, through a few buffers that stay in the cache.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A name is stored once and printed at each use, so one item's text can be far larger than memory.
const MOST_BUFFERED: usize = 4 << 20;

/// The text of one item so far.
pub(crate) struct Sink<'a> {
    bytes: Vec<u8>,
    drain: &'a dyn Fn(&mut Vec<u8>),
}

impl Sink<'_> {
    /// Appends to `bytes` all that `render` makes.
    pub fn collect(bytes: &mut Vec<u8>, render: impl FnOnce(&mut Sink)) {
        let mut sink = Sink { bytes: std::mem::take(bytes), drain: &|_| {} };
        render(&mut sink);
        *bytes = sink.bytes;
    }

    /// Passes the text on if there is much of it.
    #[inline]
    pub fn spill(&mut self) {
        if self.bytes.len() > MOST_BUFFERED {
            (self.drain)(&mut self.bytes);
        }
    }
}

impl Deref for Sink<'_> {
    type Target = Vec<u8>;

    fn deref(&self) -> &Vec<u8> {
        &self.bytes
    }
}

impl DerefMut for Sink<'_> {
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.bytes
    }
}

/// Only counts what is written to it.
#[derive(Default)]
pub(crate) struct ByteCount(pub u64);

impl Write for ByteCount {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes what `render` makes of each of `items`. `render` must not start parallel work.
pub(crate) fn stream<T: Sync>(
    items: &[T],
    lanes: usize,
    out: &mut (dyn Write + Send),
    render: impl Fn(&T, &mut Sink) + Sync,
) -> io::Result<()> {
    let state = State {
        taken: 0,
        written: 0,
        free: vec![Vec::new(); 2 * lanes],
        rendered: BTreeMap::new(),
        out: Some(out),
        error: None,
    };
    let queue = Queue { state: Mutex::new(state), freed: Condvar::new() };
    let work = || {
        let _on_panic = StopOthers(&queue);
        while let Some((number, bytes)) = queue.take(items.len()) {
            let mut sink = Sink { bytes, drain: &|part| queue.write_part(number, part) };
            render(&items[number], &mut sink);
            queue.deliver(number, sink.bytes);
        }
    };
    if lanes == 1 {
        work();
    } else {
        rayon::in_place_scope(|scope| {
            (1..lanes).for_each(|_| scope.spawn(|_| work()));
            work();
        });
    }
    queue.lock().error.take().map_or(Ok(()), Err)
}

struct Queue<'a> {
    state: Mutex<State<'a>>,
    freed: Condvar,
}

/// Keeps the other threads from waiting for an item that a panicking one will never deliver.
struct StopOthers<'q, 'a>(&'q Queue<'a>);

impl Drop for StopOthers<'_, '_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.lock().error = Some(io::ErrorKind::Other.into());
            self.0.freed.notify_all();
        }
    }
}

struct State<'a> {
    /// How many items have been handed out, and how many written.
    taken: usize,
    written: usize,
    free: Vec<Vec<u8>>,
    /// Waiting for an earlier item.
    rendered: BTreeMap<usize, Vec<u8>>,
    /// `None` while a thread is writing.
    out: Option<&'a mut (dyn Write + Send)>,
    error: Option<io::Error>,
}

impl<'a> Queue<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next of `count` items and an empty buffer for it, unless the work is over.
    fn take(&self, count: usize) -> Option<(usize, Vec<u8>)> {
        let is_over = |state: &State| state.taken == count || state.error.is_some();
        let waited = self.freed.wait_while(self.lock(), |state| state.free.is_empty() && !is_over(state));
        let mut state = waited.ok().filter(|state| !is_over(state))?;
        state.taken += 1;
        Some((state.taken - 1, state.free.pop()?))
    }

    /// Writes the start of an item once it is that item's turn, when no other thread has anything to write.
    fn write_part(&self, number: usize, part: &mut Vec<u8>) {
        let waited =
            self.freed.wait_while(self.lock(), |state| state.written < number && state.error.is_none());
        if let Ok(mut state) = waited
            && state.error.is_none()
        {
            state.error = state.out.as_mut().and_then(|out| out.write_all(part).err());
            self.freed.notify_all();
        }
        part.clear();
    }

    /// Hands in an item, and writes whatever is then next unless another thread is doing that.
    fn deliver(&self, number: usize, buffer: Vec<u8>) {
        let mut state = self.lock();
        state.rendered.insert(number, buffer);
        let Some(out) = state.out.take() else { return };
        while let (next, None) = (state.written, &state.error)
            && let Some(mut buffer) = state.rendered.remove(&next)
        {
            drop(state);
            let result = out.write_all(&buffer);
            buffer.clear();
            state = self.lock();
            state.error = state.error.take().or(result.err());
            state.written += 1;
            state.free.push(buffer);
            self.freed.notify_all();
        }
        state.out = Some(out);
    }
}
