#!/bin/sh
# Builds the release archives and their checksums. It needs go, tar and zip.
#
#   deploy/release.sh VERSION [OS/ARCH...]     all six platforms unless told
#
# They go to $DIST, or to dist/ in the checkout.
set -eu

case ${1-} in
'' | -* | *[!A-Za-z0-9.+-]*)
	echo "usage: $0 VERSION [OS/ARCH...], such as $0 v1.0.0" >&2
	exit 2
	;;
esac
version=$1
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64

checkout=$(cd "$(dirname "$0")/.." && pwd)
dist=${DIST:-$checkout/dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
trap 'exit 1' INT TERM
mkdir "$stage/out"

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=jetcount_${version}_${os}_${arch}
	echo "$name" >&2
	mkdir "$stage/$name"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go -C "$checkout" build -trimpath \
		-ldflags "-s -w -X main.version=$version" -o "$stage/$name/" ./cmd/jetcount
	cp -R "$checkout/LICENSE" "$checkout/README.md" "$checkout/docs" "$stage/$name"
	if [ "$os" = windows ]; then
		(cd "$stage" && zip -qr "out/$name.zip" "$name")
	else
		tar -C "$stage" -czf "$stage/out/$name.tar.gz" "$name"
	fi
done

sum=sha256sum
command -v $sum >/dev/null || sum="shasum -a 256"
(cd "$stage/out" && $sum jetcount_* >../sums && mv ../sums "jetcount_${version}_SHA256SUMS")
mkdir -p "$dist"
mv "$stage"/out/* "$dist"
echo "the archives are in $dist" >&2
