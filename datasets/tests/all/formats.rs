//! Files that are not what they would be read as.

use wattmatch_datasets::flows::{Header, SeriesSet, each_header};
use wattmatch_datasets::{PatternFormat, PatternSpec, TrafficSpec};

use crate::support::{Folder, assert_mentions, lines, saved_forms};

fn spec(path: &str, format: Option<PatternFormat>) -> PatternSpec {
    PatternSpec {
        format,
        ..PatternSpec::new(path)
    }
}

#[test]
fn what_only_looks_like_a_list_is_refused_by_name_unless_the_user_insists() {
    let folder = Folder::new();
    for (text, cause) in [
        ("/user-[0-9]/i\n/ab+c/\n", "regular expressions"),
        ("10:/plain/\n11:/words/\n", "regular expressions"),
        ("^GET .*admin\nid=\\d+\n", "regular expressions"),
        ("# bad hosts\nevil.example\n", "comments"),
        ("one\n## section\ntwo\n", "comments"),
        ("<!DOCTYPE html>\n<title>Moved</title>\n", "HTML"),
        ("404: Not Found\n", "failed download"),
        (
            "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n",
            "Git LFS",
        ),
        (
            "import \"pe\"\nprivate rule packed : tag {\n strings: $a = \"UPX0\"\n condition: $a\n}\n",
            "YARA",
        ),
        (
            "Win.Test-1:1:*:4d5a90??03\nWin.Test-2:0:EP+0:e800000000\n",
            "ClamAV",
        ),
        ("0123456789abcdef0123456789abcdef:68:Test.File\n", "ClamAV"),
        (
            "Doc.Test;Engine:51-255,Target:2;0&1;41424344;45464748\n",
            "ClamAV",
        ),
        ("{\n  \"id\": \"n\",\n  \"nodes\": []\n}\n", "MNRL"),
        (
            "<anml>\n<automata-network id=\"n\"/></anml>\n",
            "--pattern-format anml",
        ),
    ] {
        for bytes in saved_forms(text) {
            let path = folder.save("list.txt", &bytes);
            let refusal = spec(&path, None).load().unwrap_err();
            assert_mentions(&refusal, cause);
            assert_mentions(&refusal, "--pattern-format");
            assert!(spec(&path, Some(PatternFormat::Words)).load().is_ok());
            assert_eq!(
                spec(&folder.save("list.patterns", &bytes), None)
                    .load()
                    .unwrap()
                    .set
                    .len(),
                text.lines().count()
            );
        }
    }
    for name in ["a.rules", "a.regex", "a.anml", "set/a.rules"] {
        let path = folder.save(name, "<html><body>Sign in</body></html>");
        assert_mentions(spec(&path, None).load().unwrap_err(), "HTML page");
    }
    folder.save(
        "set/b.rules",
        "alert tcp any any -> any any (content:\"x\"; sid:1;)",
    );
    assert_mentions(
        spec(&(folder.path() + "/set"), None).load().unwrap_err(),
        "holds no rule",
    );
    assert_mentions(
        spec(&folder.save("b.rules", "some words\n"), None)
            .load()
            .unwrap_err(),
        "holds no rule",
    );
}

#[test]
fn lists_that_resemble_those_a_little_still_load() {
    let folder = Folder::new();
    for text in [
        "/admin/\n/cgi-bin/\n/etc/passwd\n/bin/\n",
        "<script>\n<html>\n",
        "#include\n#define\nmain\n",
        "rule of thumb\n12:30:45\n",
        "[boot loader]\n{x}\n",
    ] {
        let loaded = spec(&folder.save("list.txt", text), None).load().unwrap();
        assert_eq!(loaded.set.len(), text.lines().count());
    }
}

#[test]
fn a_format_overrides_names_and_content() {
    let folder = Folder::new();
    let path = folder.save("x.rules", "|| id\n|41|\tnocase\n a \n\n");
    let words = spec(&path, Some(PatternFormat::Words)).load().unwrap().set;
    assert_eq!(
        Vec::from_iter(words.patterns().iter().map(|word| word.bytes())),
        [&b"|| id"[..], b"|41|\tnocase", b" a "]
    );
    assert_eq!(
        spec(&folder.save("x.txt", "/a+/\n"), Some(PatternFormat::Regex))
            .load()
            .unwrap()
            .set
            .expressions()
            .len(),
        1
    );
    let rule = "alert tcp any any -> any any (content:\"x\"; sid:1;)";
    assert_eq!(
        lines(
            &spec(&folder.save("x.patterns", rule), None)
                .load()
                .unwrap()
                .set
        ),
        [rule.replace("(", "|28|")]
    );
    assert_eq!(
        lines(
            &spec(&folder.save("x.patterns", rule), Some(PatternFormat::Rules))
                .load()
                .unwrap()
                .set
        ),
        ["x"]
    );
}

#[test]
fn other_tools_captures_are_refused_with_the_way_to_convert_them() {
    let folder = Folder::new();
    for head in [&b"GMBU\x00\x02\x01\x00"[..], b"snoop\0\0\0\0\0\0\x02"] {
        let traffic = TrafficSpec::new(folder.save("day.cap", head));
        assert!(traffic.has_packets().unwrap());
        assert_mentions(traffic.open(&Default::default()).unwrap_err(), "editcap");
        assert_mentions(
            each_header(&traffic, &mut |_, _| {}).unwrap_err(),
            "editcap",
        );
    }
}

#[test]
fn flows_take_numbers_as_numpy_and_pandas_write_them_and_no_footer() {
    let folder = Folder::new();
    let load = |text: &str| SeriesSet::load(&TrafficSpec::new(folder.save("f.csv", text)));
    for text in [
        "# len1,len2,len3\n5.170000000000000000e+02,-1.400000000000000000e+03,nan\n",
        "# len1 len2 len3\n517.000000 -1400.000 0.000\n",
        ",len1,len2,len3\n0,517.0,-1400.0,<NA>\n",
        "len1;len2\n5,17E+02;-1400,00\n",
    ] {
        assert_eq!(load(text).unwrap().0[0].lengths, [517, -1400], "{text}");
    }
    for cell in ["1.000", "0.35", "1e10", "inf"] {
        assert_mentions(load(&format!("len1\n{cell}\n")).unwrap_err(), "whole bytes");
    }
    for footer in [
        "(2 rows)",
        "7,Total,30,-3",
        "mean,,15,-1",
        ",,30,-3",
        "[2 rows x 4 columns]",
        "Exported on Monday",
    ] {
        assert_mentions(
            load(&format!(
                "id,label,len1,len2\n1,a,10,-1\n2,b,20,-2\n{footer}\n"
            ))
            .unwrap_err(),
            "f.csv:4: this line looks like a total",
        );
    }
}

#[test]
fn classbenchs_traces_are_headers() {
    let folder = Folder::new();
    let trace = "3221225985\t167772161\t40000\t80\t6\t4294967295\t0\n1 2 3 4 17\n";
    for bytes in saved_forms(trace) {
        let mut flows = Vec::new();
        let mut keep = |header, _| {
            let Header::V4(packet) = header else { panic!() };
            flows.push((
                packet.flow.source,
                packet.flow.destination,
                packet.flow.ports,
                packet.flow.protocol,
            ));
        };
        each_header(
            &TrafficSpec::new(folder.save("acl_trace", bytes)),
            &mut keep,
        )
        .unwrap();
        assert_eq!(
            flows,
            [
                ([0xc000_0201], [0x0a00_0001], [40000, 80], 6),
                ([1], [2], [3, 4], 17)
            ]
        );
    }
    let damaged = TrafficSpec::new(folder.save("acl_trace", format!("{trace}1 2 3 70000 6\n")));
    assert_mentions(
        each_header(&damaged, &mut |_, _| {}).unwrap_err(),
        "acl_trace:3",
    );
}
