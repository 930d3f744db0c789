<?php
define('WP_INSTALLING', true);
require __DIR__.'/www/wp-load.php';
require ABSPATH.'wp-admin/includes/upgrade.php';

wp_install('Riverton City Council', 'staff', 'staff@example.invalid', true, '', 'staffpass');
update_option('permalink_structure', '/%year%/%monthnum%/%postname%/');
