//! The options of `merge` that say what to write.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;
use profseal::sample::{Format, Grouping, Profile, Version, WriteOptions};
use profseal::{Code, Diagnostic, Result};

use crate::cli::inputs::read_lines;
use crate::cli::llvm_style::parse_release;
use crate::cli::streams;

#[derive(Args)]
#[command(next_help_heading = "Writing")]
pub struct Writing {
    /// Write ExtBinary (the default)
    #[arg(long, overrides_with_all = ["binary", "text", "gcc"])]
    extbinary: bool,
    /// Write raw binary
    #[arg(long, overrides_with_all = ["extbinary", "text", "gcc"])]
    binary: bool,
    /// Write text
    #[arg(long, overrides_with_all = ["extbinary", "binary", "gcc"])]
    text: bool,
    #[arg(long, hide = true, overrides_with_all = ["extbinary", "binary", "text"])]
    gcc: bool,
    /// Write only what this release loads whole, such as llvm-19
    #[arg(long = "for", value_name = "llvm-N", value_parser = parse_release)]
    release: Option<u32>,
    /// The version of ExtBinary
    #[arg(long, value_enum, value_name = "VERSION", default_value_t)]
    sample_profile_format_version: Version,
    /// Store GUIDs in place of names
    #[arg(long)]
    use_md5: bool,
    /// With --use-md5: index the functions by Eytzinger tables, which are searched in place
    #[arg(long, alias = "sample-profile-write-eytzinger-name-tables")]
    md5_indexed_tables: bool,
    /// Store the symbol list as an Eytzinger table of GUIDs
    #[arg(long)]
    md5_prof_sym_list: bool,
    /// Compress every section but a hash index
    #[arg(long)]
    compress_all_sections: bool,
    /// Keep functions without inlinees in a section of their own, which ThinLTO can skip
    #[arg(long)]
    split_layout: bool,
    /// Mark the profile as partial: a function without samples is unknown, not cold
    #[arg(long)]
    gen_partial_profile: bool,
    /// Add the symbols in FILE, one to a line, to the symbol list
    #[arg(long, value_name = "FILE")]
    pub prof_sym_list: Option<PathBuf>,
    /// Leave out the inputs' symbol lists
    #[arg(long)]
    drop_profile_symbol_list: bool,
    /// Write the fields for vtable counts even if there are none
    #[arg(long)]
    extbinary_write_vtable_type_prof: bool,
    /// Drop the coldest functions until the output has at most this many bytes
    #[arg(long, value_name = "BYTES", default_value_t, hide_default_value = true)]
    output_size_limit: u64,
    /// Write the format even if it cannot hold all of the profile
    #[arg(long)]
    allow_loss: bool,
}

impl Writing {
    /// The options, if they make sense for `output`.
    pub fn options(&self, output: &Path, grouping: Grouping) -> Result<WriteOptions> {
        let formats = [(self.text, Format::Text), (self.binary, Format::RawBinary), (self.gcc, Format::Gcc)];
        let options = WriteOptions {
            format: formats
                .into_iter()
                .find_map(|(asked, format)| asked.then_some(format))
                .unwrap_or_default(),
            version: self.sample_profile_format_version,
            use_md5: self.use_md5,
            compress: self.compress_all_sections,
            split_layout: self.split_layout,
            always_write_vtables: self.extbinary_write_vtable_type_prof,
            eytzinger_tables: self.md5_indexed_tables,
            md5_symbols: self.md5_prof_sym_list,
            grouping,
            llvm: self.release,
            allow_loss: self.allow_loss,
        };
        options.check()?;
        if options.format != Format::Text && streams::is_standard(output) && io::stdout().is_terminal() {
            return Err(Diagnostic::new(Code::Usage, "a binary profile would go to the terminal")
                .with_help("add -o FILE, or --text"));
        }
        Ok(options)
    }

    /// The symbols to add.
    pub fn symbols(&self) -> Result<Vec<Vec<u8>>> {
        let lines = self.prof_sym_list.as_deref().map(read_lines).transpose()?.unwrap_or_default();
        Ok(lines.into_iter().map(|(_, symbol)| symbol).collect())
    }

    pub fn finish(&self, profile: &mut Profile, symbols: &[Vec<u8>], options: &WriteOptions) -> Result<()> {
        if self.drop_profile_symbol_list {
            profile.clear_symbols();
        }
        profile.add_symbols(symbols.iter().map(Vec::as_slice));
        if self.gen_partial_profile {
            profile.set_partial();
        }
        if self.output_size_limit != 0 {
            profile.shrink_to(self.output_size_limit, options)?;
        }
        Ok(())
    }
}
