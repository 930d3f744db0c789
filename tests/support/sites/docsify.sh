#!/bin/bash
# Usage: docsify.sh FOLDER PORT. Builds a docsify site in a new folder, and serves it in the foreground.
# Its 31 pages are Markdown until a browser builds them. Needs npm, which downloads docsify.
# FOLDER/edit.sh edits a page.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1/www" && cd "$1"

npm install --prefix . --no-audit --no-fund --ignore-scripts docsify@4 >/dev/null
cp node_modules/docsify/lib/{docsify.min.js,themes/pure.css} www/
printf '# Help desk\n\nChoose a topic.\n' > www/README.md
while IFS='|' read -r title _ body; do
  slug=$(echo "$title" | tr 'A-Z ' 'a-z-')
  printf '# %s\n\n%s\n' "$title" "$body" > "www/$slug.md"
  echo "- [$title]($slug.md)" >> www/_sidebar.md
done < "$here/../topics.txt"
cat > www/index.html <<'HTML'
<!DOCTYPE html>
<html lang="en">
<head><meta charset="UTF-8"><title>Help desk</title><link rel="stylesheet" href="pure.css"></head>
<body>
<div id="app"></div>
<script>window.$docsify = {name: 'Help desk', loadSidebar: true}</script>
<script src="docsify.min.js"></script>
</body>
</html>
HTML

echo "sed -i 's/120 euros/150 euros/' $PWD/www/parking-permits.md" > edit.sh
exec python3 -m http.server -b 127.0.0.1 -d www "$2" >/dev/null 2>access.log
