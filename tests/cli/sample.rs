//! `saliens sample`.

use std::collections::HashMap;

use crate::common::{BUSY_VIDEO, DISC_VIDEO, Folder, Run};

const GAZE: &str =
    "time,x,y\n0.95,240.5,50\n0.2,40,200\n0.05,238,52\n0.3,,\n0.4,400,50\n1.0,240,50\n";

type Row = HashMap<String, String>;

fn sample(folder: &Folder, arguments: &str) -> Run {
    folder.run(&format!("saliens sample -q {arguments}"))
}

#[track_caller]
fn rows(folder: &Folder, arguments: &str) -> Vec<Row> {
    let text = sample(folder, arguments).ok().stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn column(rows: &[Row], name: &str) -> Vec<String> {
    rows.iter().map(|row| row[name].clone()).collect()
}

fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap()
}

fn with_video() -> Folder {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{DISC_VIDEO} a.mp4"));
    folder.write("gaze.csv", GAZE);
    folder
}

#[test]
fn rows_keep_their_order_and_get_the_frame_on_screen() {
    let folder = with_video();
    let found = rows(&folder, "a.mp4 gaze.csv");
    assert_eq!(column(&found, "frame"), ["9", "2", "0", "", "", ""]);
    assert_eq!(column(&found, "x"), ["240.5", "40", "238", "", "400", "240"]);
    assert!(number(&found[0], "color_percentile") > 99.0 && number(&found[1], "saliency_z") < 0.0);
    assert_eq!((&*found[2]["motion_z"], &*found[2]["motion_percentile"]), ("0.0000", "50.00"));
    let wide = rows(&folder, "a.mp4 gaze.csv --radius 30");
    assert!(number(&wide[0], "saliency") < 0.6 * number(&found[0], "saliency"));

    folder.ffmpeg(&format!("{DISC_VIDEO} -vf 'select=lt(n\\,2)+gt(n\\,6)' -vsync vfr uneven.mp4"));
    assert_eq!(column(&rows(&folder, "uneven.mp4 gaze.csv"), "frame")[..3], ["4", "1", "0"]);
}

#[test]
fn each_of_many_rows_in_two_files_gets_its_own_values() {
    let folder = with_video();
    let table = (0..5000).map(|row| format!("0.{}5,{},50\n", row % 7, row % 320));
    folder.write("many.csv", format!("time,x,y\n{}", table.collect::<String>()));
    let found = rows(&folder, "a.mp4 many.csv many.csv");
    assert_eq!(found.len(), 10_000);
    assert!(found.iter().all(|row| row["time"] == format!("0.{}5", row["frame"])));
}

#[test]
fn values_and_scores_are_those_of_the_enlarged_map() {
    let folder = Folder::new();
    folder.ffmpeg(&format!("{BUSY_VIDEO} -frames 1 a.png"));
    let maps = folder.maps("a.png");
    let (height, width) = (maps.shape[1] as usize, maps.shape[2] as usize);
    let axis = |pixel: usize, pixels: f64, cells: usize| {
        let at = ((pixel as f64 + 0.5) * cells as f64 / pixels - 0.5).max(0.0);
        [(at as usize, 1.0 - at.fract()), ((at as usize + 1).min(cells - 1), at.fract())]
    };
    let at = |x: usize, y: usize| -> f64 {
        let row = |(y, b): (usize, f64)| {
            axis(x, 160.0, width).map(|(x, a)| a * b * f64::from(maps.values[y * width + x]))
        };
        axis(y, 120.0, height).into_iter().flat_map(row).sum()
    };
    let all: Vec<f64> = (0..160 * 120).map(|i| at(i % 160, i / 160)).collect();
    let mean = |values: &mut dyn Iterator<Item = f64>| {
        let values: Vec<_> = values.collect();
        values.iter().sum::<f64>() / values.len() as f64
    };
    let rank = |v: f64, among: &[f64]| {
        mean(&mut among.iter().map(|&other| (f64::from(other < v) + f64::from(other <= v)) / 2.0))
    };
    let middle = mean(&mut all.iter().copied());
    let deviation = mean(&mut all.iter().map(|v| (v - middle).powi(2))).sqrt();
    let mut random = fastrand::Rng::with_seed(3);
    let [hits, control] = [("gaze.csv", 40), ("other.csv", 400)].map(|(name, count)| {
        let points: Vec<_> =
            (0..count).map(|_| (random.usize(..160), random.usize(..120))).collect();
        let lines: Vec<_> = points.iter().map(|(x, y)| format!("{x},{y}\n")).collect();
        folder.write(name, format!("x,y\n{}", lines.concat()));
        points.into_iter().map(|(x, y)| at(x, y)).collect::<Vec<_>>()
    });
    for (row, &value) in rows(&folder, "a.png gaze.csv").iter().zip(&hits) {
        assert!((number(row, "saliency") - value).abs() < 1e-3);
        assert!((number(row, "saliency_z") - (value - middle) / deviation).abs() < 1e-3);
        assert!((number(row, "saliency_percentile") - 100.0 * rank(value, &all)).abs() < 0.2);
    }
    let summary = rows(&folder, "a.png gaze.csv --control other.csv --summary -");
    assert_eq!((summary.len(), &*summary[6]["map"]), (7, "center"));
    for (name, expected) in [
        ("nss", (mean(&mut hits.iter().copied()) - middle) / deviation),
        ("auc", mean(&mut hits.iter().map(|&v| rank(v, &all)))),
        ("control_auc", mean(&mut control.iter().map(|&v| rank(v, &all)))),
        ("shuffled_auc", mean(&mut hits.iter().map(|&v| rank(v, &control)))),
    ] {
        assert!((number(&summary[0], name) - expected).abs() < 1e-3, "{name}");
    }
}

#[test]
fn tables_as_they_are_saved_give_the_same_values() {
    let folder = with_video();
    let expected = column(&rows(&folder, "a.mp4 gaze.csv"), "saliency_z");
    let utf16 = format!("\u{feff}{}", GAZE.replace(',', "\t"));
    let tables = [
        GAZE.replace(',', ";").replace('.', ",").into_bytes(),
        format!("\u{feff}Study 1, \"day 2\n\n{}", GAZE.to_uppercase().replace('\n', "\r\n\r\n"))
            .into(),
        GAZE.replace("0.3,,", "0.3, . ,NaN").replace('\n', "\r").into(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for table in tables {
        folder.write("saved.csv", table);
        assert_eq!(column(&rows(&folder, "a.mp4 saved.csv"), "saliency_z"), expected);
    }
}

#[test]
fn options_bring_other_units_to_the_same_place() {
    let folder = with_video();
    folder.write("plain.csv", "time,x,y\n0,236.5,49.5\n0.55,244.5,55.5\n");
    let cells = |rows: Vec<Row>| [column(&rows, "frame"), column(&rows, "saliency")];
    let expected = cells(rows(&folder, "a.mp4 plain.csv"));
    folder.write("times.txt", "70\n71\n72\n73\n74\n75\n76\n77\n78\n79\n");
    for (table, options) in [
        (
            "T,GX,GY\n5000,236,49\n5550,244,55",
            "--time-column t --x-column gx --y-column gy --time-unit ms --time-offset 5000",
        ),
        (
            "time,x,y\n9000000,573,109\n9550000,589,121",
            "--time-unit us --time-offset first --rect 100,10,640,480",
        ),
        (
            "time,on,x,y\n3,3,0.739,0.794\n7.55,7,0.764,0.769",
            "--time-offset on --normalized --flip-y",
        ),
        (
            "time,x,y\n0,76.5,70.5\n5,84.5,64.5",
            "--time-unit frames --rect -160,-120,320,240 --flip-y",
        ),
        ("time,x,y\n70.9,236,49\n75,244,55", "--frame-times times.txt"),
    ] {
        folder.write("other.csv", table);
        assert_eq!(
            cells(rows(&folder, &format!("a.mp4 other.csv {options}"))),
            expected,
            "{options}"
        );
    }
}

#[test]
fn files_share_columns_and_added_text_is_no_formula() {
    let folder = with_video();
    folder.write("=1.csv", "who,y,x,time,note\n@me,50,240,0.1,\"=a, \"\"b\"\"\"\nyou,9,9,0.1,\n");
    let found = rows(&folder, "a.mp4 gaze.csv =1.csv");
    let last = ["x", "note", "frame", "file"].map(|name| &*found[6][name]);
    assert_eq!((found.len(), last), (8, ["240", "=a, \"b\"", "1", "./=1.csv"]));
    let summary = rows(&folder, "a.mp4 =1.csv --participant who --summary -");
    assert_eq!([&*summary[0]["participant"], &*summary[7]["participant"]], ["'@me", "you"]);
    assert!(number(&summary[0], "auc") > 0.99 && number(&summary[7], "nss") < 0.0);
}

#[test]
fn wrong_units_and_unclear_tables_name_their_cause() {
    let folder = with_video();
    folder.write("times.txt", "0\n0.5\n");
    for (table, options, words) in [
        ("time,x,y\n100,5,5\n200,5,5", "", "--time-unit"),
        ("time,x,y\n0.1,5,5\n0.5,5,5\n0.9,5,5", "--time-unit ms", "first instant"),
        ("time,x,y\n0,900,500", "", "miss the 320x240 picture"),
        ("time,x,y\n0,.5,.5\n0,.2,.7\n0,.3,.1", "", "--normalized"),
        ("t,x,y\n0,5,5", "", "no column is named `time`"),
        ("time,x,y\r\n\r\n0,5,five", "", "line 3: `five`"),
        ("time,x,y\n0,5,5,5", "", "4 cells"),
        ("time;x;y\n0;1,234;5", "", "--decimal-comma"),
        ("time;x;y\n0.5;1,234;5", "", "mixes"),
        ("time,x,y\n0,5,5", "--frame-times times.txt", "2 times"),
        ("time,x,y,note\n0,5,5,\"a\n0,6,6,b", "", "line 2: a quote is not closed"),
        ("", "", "empty"),
    ] {
        folder.write("bad.csv", table);
        sample(&folder, &format!("a.mp4 bad.csv -o out.csv {options}")).fails(1, words);
    }
    assert!(!folder.path("out.csv").exists());
    sample(&folder, "a.mp4 gaze.csv -o gaze.csv").fails(1, "would overwrite");
    folder.write("late.csv", "time,x,y\n100,5,5");
    assert_eq!(column(&rows(&folder, "a.mp4 late.csv --allow-misses"), "frame"), [""]);
}
