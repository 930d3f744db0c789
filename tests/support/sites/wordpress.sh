#!/bin/bash
# Usage: wordpress.sh FOLDER PORT. Builds WordPress in a new folder, and serves it in the foreground.
# Needs Debian's wordpress, wordpress-theme-twentytwentyone, php-cli, php-mysql, php-xml and mariadb-server.
# It has 36 posts (6 in German), 4 public pages, a private page (staff, staffpass), a post with a
# password and 4 attachments.
# FOLDER/edit.sh publishes a post, edits a page, deletes a post and renames one.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1" && cd "$1"
folder=$PWD port=$2

database=(--no-defaults --user="$(id -un)" --datadir="$folder/db" --tmpdir="$folder")
mariadb-install-db "${database[@]}" --auth-root-authentication-method=normal --skip-test-db >/dev/null
/usr/sbin/mariadbd "${database[@]}" --socket="$folder/db.sock" --skip-networking \
  --innodb-flush-log-at-trx-commit=0 2>db.log &
trap 'kill $(jobs -p) 2>/dev/null; wait' EXIT
until mariadb --no-defaults -uroot -S db.sock -e 'CREATE DATABASE wp' 2>/dev/null; do
  kill -0 $!
  sleep 0.2
done

# Debian leaves some dangling links.
cp -rL /usr/share/wordpress www 2>/dev/null || true
cp "$here"/wordpress/*.php .
mkdir -p www/wp-content/mu-plugins
mv language.php www/wp-content/mu-plugins/
cat > www/wp-config.php <<PHP
<?php
define('DB_NAME', 'wp');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:$folder/db.sock');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', 'http://127.0.0.1:$port');
define('WP_SITEURL', WP_HOME);
define('WP_DEFAULT_THEME', 'twentytwentyone');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);
function wp_mail() { return true; }
\$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__.'/');
require_once ABSPATH.'wp-settings.php';
PHP
php install.php
php fill.php "$here/../topics.txt"
echo "php $folder/edit.php" > edit.sh

php -d opcache.enable_cli=1 -S "127.0.0.1:$port" -t www router.php 2>php.log &
wait $!
