<?php
require __DIR__.'/www/wp-load.php';
wp_set_current_user(1);
$id = fn($slug) => get_page_by_path($slug, OBJECT, ['post', 'page'])->ID;

wp_insert_post([
    'post_title' => 'Boil water notice',
    'post_content' => '<p>Boil tap water before drinking it.</p>',
    'post_status' => 'publish',
]);
wp_update_post([
    'ID' => $id('emergency-notices'),
    'post_content' => '<p>A flood warning is in force for the river meadows.</p>',
]);
wp_trash_post($id('museum-night'));
wp_update_post(['ID' => $id('dog-licences'), 'post_name' => 'dog-registration']);
