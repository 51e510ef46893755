package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
)

const checksumsFile = "checksums.txt"

// dist writes the archives and their checksums.
func (r *release) dist(ctx context.Context) error {
	if err := r.writeArchives(ctx); err != nil {
		return err
	}
	return r.write(checksumsFile, r.checksums)
}

// writeArchives writes an archive of the CLI for each platform.
func (r *release) writeArchives(ctx context.Context) error {
	for _, p := range r.platforms {
		binary, err := r.build(ctx, p)
		if err != nil {
			return err
		}
		name, pack := r.fileName(p, ".tar.gz"), writeTarGz
		if p.os == "windows" {
			name, pack = r.fileName(p, ".zip"), writeZip
		}
		var archive bytes.Buffer
		if err := pack(&archive, binary); err != nil {
			return fmt.Errorf("packing %s: %w", name, err)
		}
		if err := r.write(name, archive.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// writeTarGz packs the binary as a .tar.gz archive. The image uses the same archive as its only layer.
func writeTarGz(w io.Writer, binary []byte) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	if err := archive.WriteHeader(&tar.Header{Name: "arcmeta", Mode: 0o755, Size: int64(len(binary)), ModTime: fixedTime}); err != nil {
		return err
	}
	_, err := archive.Write(binary)
	return errors.Join(err, archive.Close(), compressed.Close())
}

// writeZip packs the binary as a .zip archive, which is the usual format on Windows.
func writeZip(w io.Writer, binary []byte) error {
	archive := zip.NewWriter(w)
	header := &zip.FileHeader{Name: "arcmeta.exe", Method: zip.Deflate, Modified: fixedTime}
	header.SetMode(0o755)
	file, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = file.Write(binary)
	return errors.Join(err, archive.Close())
}
