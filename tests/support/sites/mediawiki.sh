#!/bin/bash
# Usage: mediawiki.sh FOLDER PORT. Builds MediaWiki in a new folder, and serves it in the foreground.
# Needs Debian's mediawiki, php-cli and php-sqlite3.
# It has a main page, 30 articles, 5 categories and a redirect. PRIVATE=1 puts them all behind the
# login form (Staff, staffpass-12345).
# FOLDER/edit.sh adds a page, edits one, deletes one and moves one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1/pages" && cd "$1"
folder=$PWD port=$2 tools=/usr/share/mediawiki/maintenance

php $tools/install.php --dbtype sqlite --dbpath "$folder/db" --confpath "$folder" \
  --server "http://127.0.0.1:$port" --scriptpath '' --skins Vector \
  --pass staffpass-12345 'Riverton Wiki' Staff >install.log
export MW_CONFIG_FILE=$folder/LocalSettings.php
cat >> LocalSettings.php <<PHP
\$wgPingback = \$wgUseInstantCommons = \$wgEnableEmail = false;
\$wgCacheDirectory = '$folder/cache';
\$wgUploadDirectory = '$folder/images';
if (getenv('PRIVATE')) \$wgGroupPermissions['*']['read'] = false;
PHP

echo 'Welcome to the staff wiki.' > 'pages/Main Page'
echo '#REDIRECT [[Bin collection days]]' > pages/Rubbish
while IFS='|' read -r title category body; do
  cat > "pages/$title" <<PAGE
$body

== Procedure ==
# Check the request.
# Record it.

== See also ==
[[Main Page]], [[Rubbish]], [[Not yet written]]
[[Category:$category]]
PAGE
  echo "* [[$title]]" >> 'pages/Main Page'
  echo "Pages about $category." > "pages/Category:$category"
done < "$here/../topics.txt"
{
  php $tools/importTextFiles.php --overwrite -u Staff --rc pages/*
  php $tools/refreshLinks.php
  php $tools/runJobs.php
} >>install.log

cat > edit.sh <<SH
export MW_CONFIG_FILE=$MW_CONFIG_FILE
cd $tools
echo 'Boil tap water before drinking it. [[Category:Waste]]' | php edit.php -u Staff 'Boil water notice'
echo 'The fee is now 150 euros. [[Category:Transport]]' | php edit.php -u Staff 'Parking permits'
echo 'Museum night' | php deleteBatch.php -u Staff
echo 'Dog licences|Dog registration' | php moveBatch.php -u Staff
php runJobs.php
SH
exec php -d opcache.enable_cli=1 -S "127.0.0.1:$port" -t /usr/share/mediawiki 2>access.log
