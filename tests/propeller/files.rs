//! Real files from elsewhere.

use std::collections::BTreeMap;
use std::fs;

use profseal::propeller::{Compiler, Profile, Recording, SymbolOrder};
use profseal::{Code, Severity, inspect};

use crate::support::{Scratch, has_tool, real_files};

#[test]
fn real_cluster_files_convert_to_what_clang_takes() {
    let Some(files) = real_files("propeller").filter(|_| has_tool("clang-22")) else { return };
    let scratch = Scratch::new();
    for path in files.iter().filter(|path| path.extension().is_some_and(|extension| extension == "txt")) {
        let (file, name) = (fs::read(path).unwrap(), path.file_name().unwrap().to_str().unwrap());
        if name.contains("ld_") {
            assert_eq!(SymbolOrder::read(&file).unwrap().to_bytes(), file, "{name}");
            assert!(inspect::check(&file).passed(), "{name}");
            continue;
        }
        let profile = Profile::read(&file).unwrap();
        let converted = profile.to_bytes(Compiler::Clang22);
        assert_eq!(Profile::read(&converted).unwrap(), profile, "{name}");

        // Only the lines of functions that the module defines are parsed in full.
        let names: std::collections::BTreeSet<_> =
            profile.functions.iter().map(|function| str::from_utf8(function.name()).unwrap()).collect();
        scratch.write(
            "module.ll",
            names
                .iter()
                .take(300)
                .map(|name| format!("define void @\"{name}\"() {{ ret void }}\n"))
                .collect::<String>(),
        );
        let takes = |file: &[u8]| {
            let mut clang = scratch
                .write("cc.txt", file)
                .command("clang-22", ["-c", "-fbasic-block-sections=list=cc.txt", "module.ll"]);
            clang.output().unwrap().status.success()
        };
        let is_refusal = |finding: &profseal::Finding| {
            finding.severity == Severity::Error && finding.diagnostic.code() == Code::CompilerRefuses
        };
        assert_eq!(inspect::check(&file).findings.iter().any(is_refusal), !takes(&file), "{name}");
        assert!(takes(&converted) && inspect::check(&converted).passed(), "{name}");
    }
}

#[test]
fn a_real_recording_reads_as_in_perf_script() {
    let Some(files) = real_files("propeller/perf").filter(|_| has_tool("perf")) else { return };
    let (scratch, path) = (Scratch::new(), files[0].display());
    let mut recording = Recording::read(fs::File::open(&files[0]).unwrap()).unwrap();
    let ours = recording
        .objects
        .iter()
        .find(|object| object.path.ends_with(b"propeller_sample.bin"))
        .unwrap()
        .clone();
    assert!(scratch.run(&format!("perf buildid-list -i '{path}'")).contains(&hex::encode(&ours.build_id)));

    // Here perf itself finds each address's file and offset.
    let mut runs: BTreeMap<(u64, u64), u64> = BTreeMap::new();
    for line in scratch.run(&format!("perf script -i '{path}' -F dso,brstackoff")).lines() {
        let offset = |place: &str| {
            u64::from_str_radix(
                place.strip_suffix("propeller_sample.bin")?.split_once('(')?.0.strip_prefix("0x")?,
                16,
            )
            .ok()
        };
        let entries: Vec<Vec<_>> =
            line.split_whitespace().map(|entry| entry.split(")/").map(offset).collect()).collect();
        let whole = entries.windows(2).filter_map(|pair| pair[1].get(1).copied()?.zip(pair[0][0]));
        whole.for_each(|run| *runs.entry(run).or_default() += 1);
    }
    assert!(runs.values().sum::<u64>() > 100_000);
    assert_eq!(
        ours.runs,
        runs.into_iter().map(|((first, last), count)| (first, last, count)).collect::<Vec<_>>()
    );

    recording.objects.iter_mut().for_each(|object| object.build_id.clear());
    for fields in [
        "-F ip,brstack",
        "-F pid,brstack --show-task-events",
        "-F comm,pid,tid,time,period,event,ip,sym,dso,brstack --header",
    ] {
        let text = scratch.run(&format!("perf script -i '{path}' --show-mmap-events {fields}"));
        assert!(Recording::read(text.as_bytes()).unwrap() == recording, "{fields}");
    }
}
