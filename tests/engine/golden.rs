//! The `ilab` preset against the outputs of the original kernels.

use std::path::{Path, PathBuf};

use saliens::image::Plane;
use saliens::{Backend, Map, Preset, Size};

use crate::common::{Picture, assert_close, engine, map};

pub fn maps(path: &Path) -> Vec<Plane> {
    let file =
        npyz::NpyFile::new(std::io::BufReader::new(std::fs::File::open(path).unwrap())).unwrap();
    let size = Size::new(file.shape()[2] as usize, file.shape()[1] as usize);
    let values: Vec<f32> = file.into_vec().unwrap();
    values
        .chunks(size.area())
        .map(|map| Plane::from_fn(size, |x, y| map[y * size.width + x]))
        .collect()
}

pub fn picture(path: &Path) -> Picture {
    let png = image::open(path).unwrap().into_rgb8();
    let size = Size::new(png.width() as usize, png.height() as usize);
    Picture::from_fn(size, |x, y| png.get_pixel(x as u32, y as u32).0)
}

fn matches(folder: &Path, backend: Backend) {
    let mut engine = engine(Preset::Ilab, backend);
    let winners = std::fs::read_to_string(folder.join("winners.csv")).unwrap();
    for (index, winner) in winners.lines().skip(1).enumerate() {
        let picture = picture(&folder.join(format!("frames/{index:03}.png")));
        let size = picture.size;
        let analysis = engine.process(&picture.frame()).unwrap();
        for kind in
            Map::ALL.into_iter().filter(|kind| ![Map::Saliency, Map::Inertia].contains(kind))
        {
            let expected = &maps(&folder.join(kind.name()).with_extension("npy"))[index];
            assert_close(
                map(analysis, kind),
                expected,
                &format!("{} of frame {index} at {size}", kind.name()),
            );
        }
        let (target, grid) = (analysis.targets[0], analysis.saliency().size());
        assert_eq!(format!("{index},{},{}", target.cell.0, target.cell.1), winner);
        assert_eq!(target.x, (target.cell.0 * size.width / grid.width) as f32);
    }
}

fn drawn_sequence(backend: Backend) {
    matches(Path::new("tests/data/drawn-333x257"), backend);
}

on_both!(drawn_sequence);

fn film_sequences(backend: Backend) {
    let golden = PathBuf::from(std::env::var_os("SALIENS_SHARED").expect("SALIENS_SHARED is set"))
        .join("golden");
    matches(&golden.join("bunny-640x480"), backend);
    matches(&golden.join("steel-1920x1080"), backend);
}

#[test]
#[ignore = "needs the shared data"]
fn shared_film_sequences() {
    film_sequences(Backend::Cpu);
}

#[test]
#[ignore = "needs an NVIDIA GPU and the shared data"]
fn cuda_shared_film_sequences() {
    film_sequences(Backend::Cuda);
}
