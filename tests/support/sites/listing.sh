#!/bin/bash
# Usage: listing.sh FOLDER PORT. Serves Apache's listing of 35 files in 5 folders, in the foreground.
# Needs Debian's apache2-bin, and the extra `test` in the Python on PATH. Apache reads FOLDER as nobody.
# FOLDER/edit.sh adds a file, edits one and deletes one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1" && cd "$1"
folder=$PWD

python3 "$here/listing/fill.py" "$here/../topics.txt" www
cat > edit.sh <<SH
set -e
cd "$folder/www"
echo 'Boil tap water before drinking it.' > Waste/notice.txt
sed -i 's/5000/6000/' Money/spend.csv
rm Money/notes.md
SH

for module in mpm_event authz_core dir mime autoindex; do
  echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
done > httpd.conf
cat >> httpd.conf <<CONF
ServerName 127.0.0.1
Listen 127.0.0.1:$2
User nobody
Group nogroup
PidFile $folder/httpd.pid
ErrorLog $folder/error.log
CustomLog $folder/access.log "%r %>s"
TypesConfig /etc/mime.types
DocumentRoot $folder/www
Options Indexes
IndexOptions FancyIndexing HTMLTable VersionSort NameWidth=* Charset=UTF-8
CONF
exec /usr/sbin/apache2 -d "$folder" -f "$folder/httpd.conf" -DFOREGROUND
