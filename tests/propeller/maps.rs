//! The address map reader against llvm-readobj, and derived edges against the compiler's.

use profseal::propeller::{Binary, map::Block};
use serde_json::{Value, json};

use crate::support::Scratch;
use crate::{MAP, SUCCESSORS, sources};

const EVERYTHING: &str = "-mllvm -pgo-analysis-map=all -mllvm -pgo-analysis-map-emit-bb-sections-cfg -fbasic-block-sections=list=cc.txt";
const CLUSTERS: &str = "v1\nf library\nc 0 2\nc 4\ng 0:5,1:2,2:3 1:2 2:3\n";

/// Each function's name, entry count, blocks and estimates, with 0 for what is left out.
fn by_readobj(scratch: &Scratch, file: &str) -> Vec<Value> {
    let printed: Value = serde_json::from_str(
        &scratch.run(&format!("llvm-readobj-22 --elf-output-style=JSON --bb-addr-map {file}")),
    )
    .unwrap();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let number = |value: &Value| value.as_u64().unwrap_or(0);
    let function = |entry: Value| {
        let (function, analyses) = (&entry["Function"], &entry["Function"]["PGO analyses"]);
        let blocks = list(&function["BB Ranges"]).into_iter().flat_map(|range| {
            list(&range["BB Entries"]).into_iter().map(move |block| {
                let flags = ["HasReturn", "HasTailCall", "IsEHPad", "CanFallThrough", "HasIndirectBranch"]
                    .map(|flag| block[flag].clone());
                let address = number(&range["Base Address"]) + number(&block["Offset"]);
                json!([
                    block["ID"],
                    address,
                    block["Size"],
                    flags,
                    list(&block["Callsite End Offsets"]),
                    number(&block["Hash"])
                ])
            })
        });
        let blocks: Vec<Value> = blocks.collect();
        let estimates = (0..blocks.len()).map(|index| {
            let block = &analyses["PGO BB entries"][index];
            let successor =
                |to: Value| json!([to["ID"], to["Probability"], number(&to["PostLink Probability"])]);
            json!([
                number(&block["Frequency"]),
                number(&block["PostLink Frequency"]),
                list(&block["Successors"]).into_iter().map(successor).collect::<Value>()
            ])
        });
        json!([function["Name"], analyses["FuncEntryCount"], blocks, estimates.collect::<Value>()])
    };
    // One key stands twice if there are several sections, so `file` has one.
    list(&printed[0]["BBAddrMap"]).into_iter().map(function).collect()
}

fn by_profseal(scratch: &Scratch, file: &str) -> Vec<Value> {
    let file = scratch.read(file);
    let block = |block: &Block| {
        json!([
            block.id,
            block.address as u32,
            block.size,
            ([1, 2, 4, 8, 16].map(|flag| block.is(flag))),
            block.call_ends.to_vec(),
            block.hash
        ])
    };
    let estimates = |block: &Block| {
        let successors = block.successors.iter().map(|to| json!([to.id, to.probability, to.profile_count]));
        json!([block.frequency, block.profile_count, successors.collect::<Value>()])
    };
    let function = |function: &profseal::propeller::MappedFunction| {
        let blocks = function.record.blocks.iter();
        let name = str::from_utf8(function.names[0]).unwrap();
        json!([
            name,
            function.record.entry_count,
            blocks.clone().map(block).collect::<Value>(),
            blocks.map(estimates).collect::<Value>()
        ])
    };
    Binary::open(&file).unwrap().functions().iter().map(function).collect()
}

#[test]
fn each_kind_of_file_and_feature_reads_as_in_llvm_readobj() {
    let Some(scratch) = sources(&["llvm-readobj-22"]) else { return };
    scratch.write("cc.txt", CLUSTERS);
    for arguments in [
        format!("{MAP} {EVERYTHING} program.c library.c"),
        format!("{MAP} {SUCCESSORS} -no-pie program.c library.c"),
        "-fbasic-block-address-map -shared -fPIC program.c library.c".into(),
        "-fbasic-block-address-map -mllvm -basic-block-address-map-skip-bb-entries -mllvm -pgo-analysis-map=func-entry-count -c library.c".into(),
        format!("{MAP} {EVERYTHING} -c library.c"),
        format!("{MAP} {SUCCESSORS} -m32 -shared -nostdlib -fPIC library.c"),
        format!("{MAP} {SUCCESSORS} --target=aarch64-linux-gnu -c library.c"),
        format!("-Xclang {MAP} --target=aarch64_be-linux-gnu -shared -nostdlib -fPIC library.c"),
    ] {
        scratch.clang(&format!("{arguments} -o file"));
        let expected = by_readobj(&scratch, "file");
        assert!(!expected.is_empty(), "{arguments}");
        assert_eq!(by_profseal(&scratch, "file"), expected, "{arguments}");
    }
}

#[test]
fn sections_may_be_several_or_compressed() {
    let Some(scratch) = sources(&["llvm-objcopy-22"]) else { return };
    scratch.clang(&format!("{MAP} -c program.c -o several.o"));
    scratch.clang("several.o library.c -o app");
    let ids = |file| {
        by_profseal(&scratch, file)
            .iter()
            .map(|function| (function[0].to_string(), function[3].clone()))
            .collect::<Vec<_>>()
    };
    assert_eq!((ids("several.o").len(), ids("several.o")), (8, ids("app")));
    // Here the addends stand in the map itself, which llvm-readobj cannot read.
    scratch.write("two.c", "int a(int x) { return x; } int b(int x) { return -x; }");
    scratch.clang(&format!("{MAP} -fno-function-sections -m32 -c two.c"));
    assert_eq!(ids("two.o").iter().map(|function| &function.0[..]).collect::<Vec<_>>(), ["\"a\"", "\"b\""]);
    for method in ["zlib", "zstd"] {
        scratch.run(&format!("llvm-objcopy-22 --compress-sections .llvm_bb_addr_map={method} app packed"));
        assert_eq!(by_profseal(&scratch, "packed"), by_profseal(&scratch, "app"));
    }
}

#[test]
fn older_versions_read_as_in_llvm_readobj() {
    let Some(scratch) = sources(&["llvm-readobj-22", "yaml2obj-22"]) else { return };
    for (version, feature, more) in
        [(2, 0x3, ""), (3, 0x23, ", CallsiteEndOffsets: [1, 2]"), (4, 0x43, ", Hash: 0x1234")]
    {
        scratch.write("map.yaml", format!(
            "--- !ELF\nFileHeader: {{Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_EXEC, Machine: EM_X86_64}}\nSections:\n\
             - {{Name: .text, Type: SHT_PROGBITS, Flags: [SHF_ALLOC, SHF_EXECINSTR], Address: 0x1000, Size: 64}}\n\
             - {{Name: .map, Type: SHT_LLVM_BB_ADDR_MAP, Link: .text, PGOAnalyses: [{{FuncEntryCount: 9, PGOBBEntries: [{{BBFreq: 4}}]}}],\n   \
                Entries: [{{Version: {version}, Feature: {feature}, BBRanges: [{{BaseAddress: 0x1000,\n     \
                  BBEntries: [{{ID: 3, AddressOffset: 2, Size: 7, Metadata: 9{more}}}]}}]}}]}}\n\
             Symbols: [{{Name: f, Type: STT_FUNC, Section: .text, Value: 0x1000}}]\n"
        ));
        scratch.run("yaml2obj-22 map.yaml -o file");
        assert_eq!(by_profseal(&scratch, "file"), by_readobj(&scratch, "file"), "version {version}");
    }
}

#[test]
fn derived_edges_give_the_counts_that_the_compilers_do() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    for model in ["-fPIE -pie", "-fno-pic -no-pie"] {
        let [derived, given] = ["", SUCCESSORS].map(|successors| {
            scratch.clang(&format!("{MAP} {successors} {model} program.c library.c -o app"));
            scratch.callgrind("", "app");
            let counts = scratch.generate("app", "app.out");
            let functions = scratch.profile("cc.txt").functions;
            let edges = functions.iter().flat_map(|function| &function.counts).map(|block| {
                (block.id, block.edges.iter().map(|edge| edge.0).collect::<std::collections::BTreeSet<_>>())
            });
            (counts, edges.collect::<Vec<_>>())
        });
        assert_eq!(derived, given, "{model}");
    }
}

/// In a loop, the address of the table is loaded before the jump's block.
#[test]
fn a_jump_that_names_no_table_takes_those_that_no_other_names() {
    let Some(scratch) = sources(&["valgrind"]) else { return };
    let switch = |on: &str, first: u32| {
        let cases: String = (0..6)
            .map(|n| format!("case {n}: {} break;", format!("s += {};", first + n).repeat(1 + n as usize)))
            .collect();
        format!("switch ({on}) {{ {cases} }}")
    };
    let body = format!("{} for (int i = 0; i < s % 99; i++) {}", switch("n", 10), switch("s & 7", 20));
    scratch.write("a.c", format!("volatile unsigned s = 90; int main(int n, char **v) {{ {body} }}\n"));
    let [derived, given] = ["", SUCCESSORS].map(|successors| {
        scratch.clang(&format!("{MAP} {successors} -fPIE -pie a.c -o app"));
        scratch.callgrind("", "app");
        scratch.generate("app", "app.out");
        let blocks = scratch.profile("cc.txt").functions.remove(0).counts.into_iter();
        blocks
            .map(|block| block.edges.iter().map(|edge| edge.0).collect())
            .collect::<Vec<std::collections::BTreeSet<_>>>()
    });
    assert_eq!(derived.iter().filter(|targets| targets.len() > 2).count(), 2);
    assert_eq!(derived, given);
}

#[test]
fn an_object_file_has_the_jump_tables_and_calls_of_the_linked_program() {
    let Some(scratch) = sources(&[]) else { return };
    for (model, link) in [("-fPIE", "-pie"), ("-fno-pic", "-no-pie")] {
        scratch.clang(&format!("-fbasic-block-address-map {model} -c program.c"));
        scratch.clang(&format!("{link} program.o library.c -o app"));
        scratch.write("cc.txt", "v1\nf work\nc 0\nf dispatch\nc 0\nf interpret\nc 0\n");
        let account =
            scratch.expect(0, "propeller match cc.txt --old-binary app --binary program.o --cc-profile out");
        assert!(account.contains("3 unchanged"), "{model}: {account}");
    }
}
