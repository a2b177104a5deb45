name: retinue
version: 0.1.0
manifest_version: 1
