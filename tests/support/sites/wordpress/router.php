<?php
// Logs each request, and does for PHP's own server what WordPress's rewrite rules do for Apache.
$request = "$_SERVER[REQUEST_METHOD] $_SERVER[REQUEST_URI]\n";
file_put_contents(__DIR__.'/access.log', $request, FILE_APPEND);

$file = __DIR__.'/www'.urldecode(parse_url($_SERVER['REQUEST_URI'], PHP_URL_PATH));
if (is_file($file) || is_file("$file/index.php")) return false;
$_SERVER['SCRIPT_NAME'] = $_SERVER['PHP_SELF'] = '/index.php';
unset($_SERVER['PATH_INFO']);
require __DIR__.'/www/index.php';
