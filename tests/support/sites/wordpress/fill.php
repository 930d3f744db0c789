<?php
// Fills the site. The argument is a file with a title, a category and a text on each line.
require __DIR__.'/www/wp-load.php';
require ABSPATH.'wp-admin/includes/admin.php';

const GERMAN_POSTS = [
    'Bewohnerparkausweis beantragen' => 'Die Gebühren für Parkausweise betragen 120 Euro im Jahr.',
    'Müllabfuhr' => 'Die Mülltonnen werden montags geleert.',
    'Öffnungszeiten der Stadtbibliothek' => 'Die Bücherei ist von neun bis acht geöffnet.',
    'Hundesteuer' => 'Hunde müssen angemeldet werden.',
    'Straßensperrungen' => 'Die Brücke ist am Sonntag gesperrt.',
    'Schulanmeldung' => 'Kinder werden im Januar angemeldet.',
];
const PAGES = [
    'About the council' => 'Forty councillors meet monthly.',
    'Contact us' => 'Phone 555 0100 or visit the town hall.',
    'Accessibility statement' => 'This site meets WCAG 2.1 AA.',
    'Emergency notices' => 'There are no flood warnings today.',
    'Staff handbook' => 'The payroll codeword is quillfeather.',
];
const SIDE_BAR = [
    '<!-- wp:search /-->',
    '<!-- wp:heading --><h2>Recent Posts</h2><!-- /wp:heading --><!-- wp:latest-posts /-->',
    '<!-- wp:latest-comments {"displayExcerpt":false,"displayAvatar":false} /-->',
    '<!-- wp:archives /-->',
    '<!-- wp:categories /-->',
    '<!-- wp:loginout /-->',
];

function add_post($number, $title, $category, $body) {
    $content = "<p>$body</p>";
    if ($category != 'Deutsch') {
        $topic = strtolower($title);
        $content .= "<h2>How to apply</h2><ol><li>Read about $topic.</li>"
            ."<li>Send us form R$number.</li></ol>"
            ."<h2>Contact</h2><table><tr><th>Team</th><th>Phone</th></tr>"
            ."<tr><td>$category</td><td>555 01$number</td></tr></table>";
    }
    $id = wp_insert_post([
        'post_title' => $title,
        'post_content' => $content,
        'post_status' => 'publish',
        'post_date' => date('Y-m-d 10:00:00', strtotime('2024-01-05') + $number * 12 * 86400),
        'post_category' => [wp_create_category($category)],
        'tags_input' => [['residents', 'fees', 'online', 'deadline'][$number % 4]],
    ]);
    if ($category == 'Deutsch') add_post_meta($id, 'lang', 'de-DE');
    if ($number % 3 == 0) add_comments($id);
    if ($number < 2) attach($id, "IMG_204$number", 'png', picture());
    elseif ($number < 4) attach($id, "notes$number", 'txt', "Notes on $title.\n");
}

function add_comments($id) {
    foreach (['Thanks, very helpful.', 'Does this apply to visitors too?'] as $comment) {
        wp_insert_comment([
            'comment_post_ID' => $id,
            'comment_author' => 'Sam',
            'comment_content' => $comment,
            'comment_approved' => 1,
        ]);
    }
}

function picture() {
    ob_start();
    imagepng(imagecreatetruecolor(40, 40));
    return ob_get_clean();
}

function attach($id, $name, $extension, $bytes) {
    $upload = wp_upload_bits("$name.$extension", null, $bytes);
    $details = ['post_title' => $name, 'post_mime_type' => $upload['type']];
    $url = get_attachment_link(wp_insert_attachment($details, $upload['file'], $id));
    $content = get_post($id)->post_content."<p><a href=\"$url\">Attachment</a></p>";
    wp_update_post(['ID' => $id, 'post_content' => $content]);
}

function add_pages() {
    $menu = wp_create_nav_menu('Main');
    set_theme_mod('nav_menu_locations', ['primary' => $menu]);
    foreach (PAGES as $title => $body) {
        $id = wp_insert_post([
            'post_type' => 'page',
            'post_title' => $title,
            'post_content' => "<p>$body</p>",
            'post_status' => $title == 'Staff handbook' ? 'private' : 'publish',
        ]);
        wp_update_nav_menu_item($menu, 0, [
            'menu-item-title' => $title,
            'menu-item-url' => get_permalink($id),
            'menu-item-status' => 'publish',
        ]);
    }
}

function add_side_bar() {
    foreach (SIDE_BAR as $number => $block) {
        $widgets[$number + 2] = ['content' => $block];
        $names[] = 'block-'.($number + 2);
    }
    update_option('widget_block', $widgets);
    update_option('sidebars_widgets', ['sidebar-1' => $names, 'array_version' => 3]);
}

wp_set_current_user(1);
// These are the samples that WordPress installs.
foreach ([1, 2, 3] as $id) wp_delete_post($id, true);
update_option('show_avatars', 0);
update_option('blogdescription', 'News and services');

$topics = array_map(fn($line) => explode('|', $line), file($argv[1], FILE_IGNORE_NEW_LINES));
foreach (GERMAN_POSTS as $title => $body) $topics[] = [$title, 'Deutsch', $body];
foreach ($topics as $number => [$title, $category, $body]) add_post($number, $title, $category, $body);
add_pages();
wp_insert_post([
    'post_title' => 'Committee papers',
    'post_content' => 'The tender goes to Marlinspike.',
    'post_password' => 'secret',
    'post_status' => 'publish',
    'post_date' => '2024-01-01 10:00:00',
]);
add_side_bar();
flush_rewrite_rules(false);
