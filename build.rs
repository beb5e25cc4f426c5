//! Compiles `proto/` with protox, so that building needs no `protoc`.

use std::{env, error::Error, fs, io, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto/scened");

    let mut files = fs::read_dir("proto/scened/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    files.sort();

    let mut compiler = protox::Compiler::new(["proto"])?;
    // Reflection serves this set, so it needs the comments and the imports.
    compiler
        .include_source_info(true)
        .include_imports(true)
        .open_files(files)?;

    let out_dir = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(
        out_dir.join("descriptors.bin"),
        compiler.encode_file_descriptor_set(),
    )?;
    let generator = || tonic_prost_build::configure().codec_path("crate::codec::Codec");
    generator()
        .build_server(false)
        .compile_fds(compiler.file_descriptor_set())?;

    // Apart, since a server sends one encoded update to many watchers.
    let servers = out_dir.join("servers");
    fs::create_dir_all(&servers)?;
    generator()
        .build_client(false)
        .out_dir(servers)
        .extern_path(".scened.v1", "crate")
        .extern_path(".scened.v1.WatchScenesResponse", "crate::EncodedUpdate")
        .compile_fds(compiler.file_descriptor_set())?;
    Ok(())
}
