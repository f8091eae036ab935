fn main() {
    // `sqlx::migrate!` embeds the folder, and cargo would not notice a new file in it.
    println!("cargo:rerun-if-changed=migrations");
    // Likewise the console's files.
    println!("cargo:rerun-if-changed=src/console/assets");
}
