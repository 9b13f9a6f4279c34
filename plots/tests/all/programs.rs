//! Our files in the programs that they are meant for.

use std::process::Command;

use wattmatch_testing::has_program;

use super::*;

/// Runs a program and returns what it printed.
pub fn run(dir: &Path, program: &str, arguments: &[&str]) -> String {
    let output = Command::new("timeout")
        .args(["300", program])
        .args(arguments)
        .current_dir(dir)
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(
        output.status.success(),
        "{program}: {printed}{}",
        String::from_utf8_lossy(&output.stderr)
    );
    printed
}

#[test]
#[cfg(feature = "print")]
fn every_table_and_chart_fits_a_two_column_paper() {
    if !has_program("pdflatex") || !has_program("pdffonts") {
        return;
    }
    let papers = [
        ("[conference]{IEEEtran}", Plan::crowded(), Size::Column),
        ("[conference]{IEEEtran}", Plan::typical(), Size::IeeeWide),
        (
            "[twocolumn]{article}\\usepackage[margin=0.75in,columnsep=0.3in]{geometry}",
            Plan::grid(300, 2),
            Size::Column,
        ),
    ];
    for (class, plan, size) in papers {
        let folder = stored(&plan);
        report(
            folder.path(),
            &ReportOptions {
                formats: vec![Format::Pdf],
                defaults: ChartSpec {
                    size: Some(size),
                    ..ChartSpec::default()
                },
                ..ReportOptions::default()
            },
        )
        .unwrap();
        let mut paper =
            format!("\\documentclass{class}\\usepackage{{booktabs,graphicx}}\\begin{{document}}\n");
        for path in files(folder.path()).keys() {
            if path.ends_with(".tex") {
                paper += &format!("Text.\\input{{{path}}}\\clearpage\n");
            }
        }
        assert!(paper.matches("plots/").count() > 10 && paper.matches("tables/").count() > 5);
        fs::write(folder.path().join("paper.tex"), paper + "\\end{document}\n").unwrap();
        let log = run(
            folder.path(),
            "pdflatex",
            &["-interaction=nonstopmode", "-halt-on-error", "paper.tex"],
        );
        for fault in ["Overfull", "Float too large", "pdfTeX warning"] {
            assert!(!log.contains(fault), "{fault} in {class}:\n{log}");
        }
        let fonts = run(folder.path(), "pdffonts", &["plots/throughput.pdf"]);
        let embedded =
            |font: &str| font.contains("DejaVuSansCondensed") && font.contains("yes yes yes");
        assert!(
            fonts.lines().count() == 3 && fonts.lines().skip(2).all(embedded),
            "{fonts}"
        );
    }
}

#[test]
fn the_page_sorts_in_a_browser_and_runs_no_one_else_s_script() {
    if !has_program("chromium") {
        return;
    }
    const PROBE: &str = "<script>
        const heading = [...document.querySelectorAll('th')].find((th) => th.textContent === 'Energy (J)');
        const column = () => [...heading.closest('table').tBodies[0].rows].map((row) => row.cells[heading.cellIndex].dataset.value);
        heading.click(); const rising = column(); heading.click();
        document.body.textContent = ['', document.scripts.length, performance.getEntriesByType('resource').length, rising, column(), ''].join('|');
        </script>";
    let folder = reported(&Plan::crowded(), serde_json::json!([]));
    let page = fs::read_to_string(folder.path().join("report.html")).unwrap();
    fs::write(folder.path().join("probe.html"), page + PROBE).unwrap();
    let arguments = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=profile",
        "--dump-dom",
        "probe.html",
    ];
    let dom = run(folder.path(), "chromium", &arguments);
    let [_, scripts, fetched, rising, falling, _] = dom.split('|').collect::<Vec<_>>()[..] else {
        panic!("{dom}")
    };
    assert_eq!((scripts, fetched), ("2", "0"));
    for (column, sign) in [(rising, 1.0), (falling, -1.0)] {
        let values: Vec<_> = column
            .split(',')
            .map(|cell| {
                cell.parse()
                    .map_or(f64::INFINITY, |value: f64| sign * value)
            })
            .collect();
        assert!(
            values.len() > 40 && values.is_sorted() && values.contains(&f64::INFINITY),
            "{column}"
        );
    }
}
