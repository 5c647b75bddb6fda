//! Drops parts of a profile: functions by name or to reach a size, and vtable counts.

use crate::sample::function::Function;
use crate::sample::profile::Profile;
use crate::sample::read::Format;
use crate::sample::tidy::Rule;
use crate::sample::tree::Span;
use crate::sample::write::WriteOptions;
use crate::stream::ByteCount;
use crate::{Code, Diagnostic, Result, parallel};

impl Profile {
    /// Keeps the top-level functions whose names `keep` accepts. A context is spelled
    /// `main:3 @ parse`, and a GUID in decimal.
    pub fn retain(&mut self, keep: impl Fn(&[u8]) -> bool + Sync) -> Result<()> {
        let verdicts = parallel::try_map(&self.batches(), |records| {
            records.iter().map(|record| Ok(keep(&self.spell(record.key)?))).collect::<Result<Vec<bool>>>()
        })?;
        let mut verdicts = verdicts.into_iter().flatten();
        self.contents.store.records.retain(|_| verdicts.next() == Some(true));
        self.contents.stated_summary = None;
        Ok(())
    }

    /// Keeps the first `functions` functions, which have the largest totals.
    pub fn truncate(&mut self, functions: usize) {
        self.contents.store.records.truncate(functions);
        self.contents.stated_summary = None;
    }

    /// Drops the coldest functions, in LLVM's steps, until `options` write at most `limit` bytes.
    /// Fails if none is left.
    pub fn shrink_to(&mut self, limit: u64, options: &WriteOptions) -> Result<()> {
        // The compiler should look names up as it would have in the whole profile.
        if options.format == Format::ExtBinary && !options.use_md5 {
            self.contents.traits.unique_suffixes |= self.uses_unique_suffixes();
        }
        loop {
            let mut size = ByteCount::default();
            self.write(&mut size, options)?;
            if size.0 <= limit && !self.is_empty() {
                return Ok(());
            }
            let ratio = limit as f64 / size.0 as f64;
            let functions =
                ((self.len() as f64 * ratio * ratio).round() as usize).min(self.len().saturating_sub(1));
            if functions == 0 {
                let message =
                    format!("no function is left within {limit} bytes; the last try took {}", size.0);
                return Err(Diagnostic::new(Code::Unwritable, message).with_help("raise --output-size-limit"));
            }
            self.truncate(functions);
        }
    }

    /// Drops all vtable counts.
    pub fn drop_vtables(&mut self) {
        self.contents.store.fold_with(Rule::Repeat, |_, tree| {
            tree.vtables.clear();
            tree.inlinees.iter_mut().chain([&mut tree.root]).for_each(|node| node.vtables = Span::default());
        });
        self.contents.sort_records();
    }

    fn uses_unique_suffixes(&self) -> bool {
        let is_unique: Vec<bool> = self.contents.all_names().map(|name| name.has_unique_suffix()).collect();
        let uses_one = |function: &Function| function.name_ids().any(|name| is_unique[name.index()]);
        is_unique.contains(&true) && self.find_function(uses_one).is_some()
    }
}
