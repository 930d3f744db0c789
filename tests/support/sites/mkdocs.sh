#!/bin/bash
# Usage: mkdocs.sh FOLDER PORT. Builds an MkDocs Material site of 31 pages in a new folder, and serves
# it in the foreground. Needs the extra `test` in the Python on PATH.
# FOLDER/edit.sh adds a page, edits one and deletes one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1/docs" && cd "$1"

printf '# Service handbook\n\nHow each service works.\n' > docs/index.md
while IFS='|' read -r title category body; do
  slug=$(echo "$title" | tr 'A-Z ' 'a-z-')
  mkdir -p "docs/${category,,}"
  cat > "docs/${category,,}/$slug.md" <<PAGE
---
description: The official guide to ${title,,}
---
# $title

$body

## Prices

| Who | Price |
|---|---|
| Adult | 10 |
| Child | |

## From a script

\`\`\`python
if ready:
    apply("$slug")
\`\`\`

Back to the [handbook](../index.md).
PAGE
done < "$here/../topics.txt"
cat > mkdocs.yml <<YML
site_name: Service handbook
site_url: http://127.0.0.1:$2/
theme: {name: material, font: false, features: [navigation.footer]}
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
YML

cat > edit.sh <<SH
set -e
cd "$PWD"
printf '# Boil water notice\n\nBoil tap water before drinking it.\n' > docs/waste/boil-water-notice.md
sed -i 's/120 euros/150 euros/' docs/transport/parking-permits.md
rm docs/culture/museum-night.md
"$(command -v mkdocs)" build -q
SH
mkdocs build -q 2>build.log
exec python3 -m http.server -b 127.0.0.1 -d site "$2" >/dev/null 2>access.log
